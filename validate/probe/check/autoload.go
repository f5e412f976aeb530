package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

var (
	absolutePath = regexp.MustCompile(`/[\w./+-]+`)
	unitName     = regexp.MustCompile(`[\w@.-]+\.service`)
	word         = regexp.MustCompile(`[\w-]+`)
	// comparison is a condition of a udev rule, which can name a module and loads none.
	comparison = regexp.MustCompile(`[=!]="[^"]*"`)
)

// readStartup gathers what runs at boot and can load a module: lists of modules, udev rules, init scripts,
// the units that something pulls in, and the scripts and lists that those name.
func (s *system) readStartup() ([]rootfs.Text, error) {
	texts, err := s.udevRules()
	if err != nil {
		return nil, err
	}
	units := s.wantedUnits()
	pullIn := func(texts []rootfs.Text) {
		for _, line := range linesWith(texts, "Wants=", "Requires=", "SYSTEMD_WANTS") {
			units = append(units, slices.DeleteFunc(unitName.FindAllString(line, -1), func(u string) bool { return slices.Contains(units, u) })...)
		}
	}
	pullIn(texts)
	for i := 0; i < len(units); i++ {
		unit, err := s.unitTexts(units[i])
		if err != nil {
			return nil, err
		}
		pullIn(unit)
		texts = append(texts, unit...)
	}
	named := append(s.root.Glob("/etc/rc[2-5S].d/S*", "/etc/rdma/modules/*.conf"), "/etc/modules", "/etc/rc.local")
	for _, line := range linesWith(texts, "Exec", "RUN") {
		named = append(named, absolutePath.FindAllString(line, -1)...)
	}
	slices.Sort(named)
	for _, file := range slices.Compact(named) {
		if info, err := s.root.Stat(file); err == nil && info.Size() < 1<<17 && !strings.HasPrefix(file, "/proc/") && !strings.HasPrefix(file, "/sys/") {
			if content := s.root.Value(file); !strings.Contains(content, "\x00") {
				texts = append(texts, rootfs.Text{Path: file, Content: content})
			}
		}
	}
	lists, err := s.root.DropIns(".conf", rootfs.ConfigDirs("modules-load.d")...)
	return append(texts, lists...), err
}

func linesWith(texts []rootfs.Text, marks ...string) []string {
	var lines []string
	for _, text := range texts {
		for _, line := range text.Lines() {
			if slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(line, mark) }) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// loadedAtBootBy names the file that loads a module at boot, or is empty. Scripts are not run but read,
// so one that names the module and calls modprobe counts; a booted image settles the rest.
func (s *system) loadedAtBootBy(name string) (string, error) {
	texts, err := s.startup()
	config, _ := s.modprobe()
	index, _ := s.index()
	file := s.locate(name)
	for _, text := range texts {
		isList := text.Path == "/etc/modules" || strings.HasSuffix(text.Path, ".conf") && !strings.Contains(text.Path, "/systemd/")
		byHand := strings.Contains(text.Content, "modprobe") || strings.Contains(text.Content, "insmod")
		if !isList && !byHand && !strings.Contains(text.Content, "kmod load") {
			continue
		}
		for _, line := range text.Lines() {
			if slices.ContainsFunc([]string{"Description=", "ExecStop", "rmmod", "modprobe -r"}, func(m string) bool { return strings.Contains(line, m) }) {
				continue
			}
			for _, w := range word.FindAllString(comparison.ReplaceAllString(line, ""), -1) {
				// systemd-modules-load and udev honour blacklists.
				if w = kmod.Normal(w); (w == name || w == file) && (byHand && !isList || !config.Blacklisted(w)) {
					return text.Path, nil
				}
			}
		}
	}
	if _, ok := config.Load(index, nvidia).Options(file); ok && file != "" {
		return "a modprobe.d rule for nvidia", nil
	}
	return "", err
}

// checkAutoload covers the modules that no device and no library loads by itself.
func (s *system) checkAutoload() []report.Check {
	var findings []report.Check
	for _, name := range []string{peermem, gdrdrv} {
		if _, ok := s.promisedModule(name); ok {
			findings = append(findings, s.autoload(name))
		}
	}
	return findings
}

func (s *system) autoload(name string) report.Check {
	id, why := "autoload/"+name, cause.PeermemNotLoaded
	if name == gdrdrv {
		why = cause.GDRDrvDeviceNodeMissing
	}
	by, err := s.loadedAtBootBy(name)
	texts, _ := s.startup()
	makesNode := func(t rootfs.Text) bool {
		return strings.Contains(t.Content, "mknod") && strings.Contains(t.Content, gdrdrv)
	}
	matters := s.promised || name == peermem && !s.loaded(name) && s.needsPeermem()
	switch {
	case err != nil:
		return unknown(id, err)
	case by == "":
		return failIf(matters, why.Fail(id, "no entry in modules-load.d, enabled unit or udev rule loads %s at boot", name))
	case name == gdrdrv && !slices.ContainsFunc(texts, makesNode):
		return failIf(matters, why.Fail(id, "%s loads gdrdrv, but nothing makes /dev/gdrdrv at boot, and udev does not", by))
	}
	return pass(id, "loaded at boot by %s", by)
}
