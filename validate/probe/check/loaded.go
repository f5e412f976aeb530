package check

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

const nvidiaParams = "/proc/driver/nvidia/params"

// loadedOption reads a parameter of a loaded module. NVIDIA's are not in sysfs but in a file of their own.
func (s *system) loadedOption(module, name string) (value string, known bool) {
	if module == nvidia {
		value = field(s.root.Value(nvidiaParams), strings.TrimPrefix(name, "NVreg_"))
		return strings.Trim(value, `"`), value != ""
	}
	data, err := s.root.ReadFile("/sys/module/" + module + "/parameters/" + name)
	return strings.TrimSpace(string(data)), err == nil
}

func (s *system) checkLoadedOptions() []report.Check {
	var findings []report.Check
	for _, want := range s.expect.ModuleOptions {
		if !s.loaded(want.Module) {
			continue
		}
		id := "loaded-options/" + want.Module + "." + want.Name
		value, known := s.loadedOption(want.Module, want.Name)
		config, _ := s.modprobe()
		index, _ := s.index()
		switch {
		case !known:
			findings = append(findings, skip(id, "unknown: the loaded module does not show %s", want.Name))
		case satisfies(want, value):
			findings = append(findings, pass(id, "the loaded module has %s=%q", want.Name, value))
		case s.optionProblem(config, index, want) == "" && s.earlyHolds(want):
			findings = append(findings, cause.StaleInitramfs.Fail(id, "the module, which the initramfs holds, has %s=%q, and modprobe.d on disk gives %s",
				want.Name, value, promise(want)))
		default:
			findings = append(findings, cause.ModuleOptionLost.Or(want.Cause).Fail(id, "the loaded module has %s=%q, and the promise is %s",
				want.Name, value, promise(want)))
		}
	}
	return findings
}

func (s *system) earlyHolds(want manifest.ModuleOption) bool {
	_, held, _ := s.early()
	_, ok := held[s.optionTarget(want)]
	return ok
}

// checkLoadedVersions finds a module that was replaced on disk after it had loaded.
func (s *system) checkLoadedVersions() []report.Check {
	var findings []report.Check
	for _, want := range s.expect.Modules {
		got := s.root.Value("/sys/module/" + want.Name + "/version")
		if got == "" || got == want.Version && s.softwareUntouched() {
			continue
		}
		m := s.installed(want.Name)
		if m == nil || got == m.Version {
			continue
		}
		why := cause.ModuleDiffers
		if strings.HasPrefix(want.Name, nvidia) {
			why = cause.DriverLibraryMismatch
		}
		findings = append(findings, failIf(s.promised, why.Fail("loaded-version/"+want.Name, "version %s is loaded, and %s is on disk", got, m.Version)))
	}
	return findings
}

func (s *system) checkGDRDrvNode() []report.Check {
	const id, node = "gdrdrv-node", "/dev/gdrdrv"
	devices := strings.Fields(s.root.Value("/proc/devices"))
	i := slices.Index(devices, gdrdrv)
	if i < 1 {
		return nil
	}
	info, err := s.job.root.Stat(node)
	if err != nil {
		// A job that does not use gdrcopy can do without the node in its container.
		return one(failIf(!s.root.Exists(node), cause.GDRDrvDeviceNodeMissing.Fail(id, "gdrdrv is loaded with major %s, and %s is missing", devices[i-1], node)))
	}
	return one(judgeNode(id, info, devices[i-1]))
}

func judgeNode(id string, info fs.FileInfo, want string) report.Check {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || info.Mode()&fs.ModeCharDevice == 0 {
		return cause.GDRDrvDeviceNodeMissing.Fail(id, "/dev/gdrdrv is not a character device")
	}
	if major := strconv.Itoa(int(unix.Major(uint64(stat.Rdev)))); major != want { //nolint:unconvert // Rdev is narrower on macOS
		return cause.GDRDrvDeviceNodeMissing.Fail(id, "/dev/gdrdrv has major %s, and the module has %s", major, want)
	}
	if info.Mode()&0o006 != 0o006 {
		return cause.GDRDrvDeviceNodeMissing.Fail(id, "/dev/gdrdrv has mode %#o, so ordinary users cannot open it", info.Mode().Perm())
	}
	return pass(id, "/dev/gdrdrv has major %s and is open to every user", want)
}

func (s *system) takesOnlySigned() bool {
	lockdown := s.root.Value("/sys/kernel/security/lockdown")
	return s.root.Value("/sys/module/module/parameters/sig_enforce") == "Y" || lockdown != "" && !strings.Contains(lockdown, "[none]")
}

// checkSecureBoot looks at the modules that are not loaded, where the kernel takes only signed ones.
func (s *system) checkSecureBoot() []report.Check {
	if !s.takesOnlySigned() || len(s.expect.Modules) == 0 {
		return nil
	}
	keys := s.root.Value("/proc/keys")
	var findings []report.Check
	for _, want := range s.expect.Modules {
		id, m := "secure-boot/"+want.Name, s.installed(want.Name)
		switch {
		case m == nil || s.loaded(want.Name):
		case !m.Signed:
			findings = append(findings, cause.SecureBootRejectsModule.Fail(id, "the kernel takes only signed modules, and %s is not signed", want.Name))
		case m.Signer == "" || !strings.Contains(keys, "asymmetri"):
			findings = append(findings, skip(id, "unknown: %s is signed, and its signer or the kernel's keys cannot be read", want.Name))
		case !strings.Contains(keys, m.Signer):
			findings = append(findings, cause.SecureBootRejectsModule.Fail(id, "%s is signed by %q, which is not among the keys in /proc/keys", want.Name, m.Signer))
		}
	}
	return orPass(findings, "secure-boot", "the kernel takes only signed modules, and each promised one is loaded or has a known signer")
}
