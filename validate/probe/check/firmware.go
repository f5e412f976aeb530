package check

import (
	"debug/elf"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

func (s *system) moduleFirmware(id string, want manifest.Module, m *kmod.Module) []report.Check {
	if !want.Firmware {
		return nil
	}
	var flaws []string
	for _, name := range m.Firmware {
		if flaw := s.firmwareFlaw(name, m); flaw != "" {
			flaws = append(flaws, flaw)
			s.about(id, name)
		}
	}
	switch {
	case len(flaws) == 0:
		return nil
	case want.Name == nvidia:
		// The proprietary module runs most GPUs without it.
		return one(failIf(s.promised || m.License == openLicense, cause.GSPFirmwareMissing.Fail(id, "%s", some(flaws))))
	}
	return one(cause.FirmwareMissing.Fail(id, "%s", some(flaws)))
}

// checkFirmwareOption only warns: the open module cannot do without the GSP firmware, and uses it whatever it is told.
func (s *system) checkFirmwareOption() []report.Check {
	const option, modeMask = "NVreg_EnableGpuFirmware", 0xf
	if !s.driver().open {
		return nil
	}
	if value, err := strconv.ParseUint(s.driverOption(option), 0, 32); err != nil || value&modeMask != 0 {
		return nil
	}
	return one(cause.ModuleOptionIgnored.Warn("firmware-option", "%s turns the GSP firmware off, and the open module uses it all the same", option))
}

func (s *system) firmwareFlaw(name string, m *kmod.Module) string {
	paths := s.firmwarePaths(name)
	i := slices.IndexFunc(paths, func(file string) bool {
		info, err := s.root.Stat(file)
		return err == nil && info.Size() > 0
	})
	if i < 0 {
		return "/lib/firmware lacks " + name
	}
	if gsp, _ := path.Match("gsp_??1?x.bin", path.Base(paths[i])); !gsp {
		return ""
	}
	f, err := s.root.Open(paths[i])
	if err != nil {
		return ""
	}
	defer f.Close()
	if got, err := gspVersion(f); err != nil {
		return fmt.Sprintf("%s is damaged: %v", paths[i], err)
	} else if got != "" && got != m.Version {
		return fmt.Sprintf("%s is the firmware of driver %s", paths[i], got)
	}
	return ""
}

// gspVersion reads what the driver compares with its own version, which it does only once it has a GPU.
func gspVersion(r io.ReaderAt) (v string, err error) {
	// debug/elf is documented as liable to panic on damaged input.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	f, err := elf.NewFile(r)
	if err != nil {
		return "", err
	}
	for _, section := range f.Sections {
		if section.Type != elf.SHT_NOBITS && section.FileSize > 0 {
			if _, err := r.ReadAt(make([]byte, 1), int64(section.Offset+section.FileSize-1)); err != nil {
				return "", fmt.Errorf("section %s is cut short", section.Name)
			}
		}
	}
	section := f.Section(".fwversion")
	if section == nil {
		return "", nil
	}
	data, err := io.ReadAll(io.LimitReader(section.Open(), 64))
	return strings.TrimRight(string(data), "\x00"), err
}

// firmwarePaths lists where the kernel looks for a firmware file, in its order.
func (s *system) firmwarePaths(name string) []string {
	var paths []string
	for _, suffix := range []string{"", ".zst", ".xz"} {
		for _, dir := range []string{"updates/" + s.kernel + "/", "updates/", s.kernel + "/", ""} {
			paths = append(paths, "/lib/firmware/"+dir+name+suffix, "/usr/lib/firmware/"+dir+name+suffix)
		}
	}
	return paths
}
