package check

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// checkBinding finds what keeps a promised driver from its device. A boot without the device cannot show that,
// and a node that has it shows it by the driver that is bound.
func (s *system) checkBinding() []report.Check {
	const id = "binding"
	if !s.promised || s.access != atRest {
		return nil
	}
	var findings []report.Check
	if _, ok := s.promisedModule(nvidia); ok {
		if claim := s.setAside("10de"); claim != "" {
			findings = append(findings, cause.GPUBoundToOtherDriver.Fail(id+"/"+nvidia, "%s", claim))
		}
	}
	if _, ok := s.promisedModule("mlx5_ib"); ok {
		if claim := s.setAside("15b3"); claim != "" {
			findings = append(findings, cause.ModuleBlocked.Fail(id+"/mlx5_core", "%s", claim))
		} else if by, _ := s.loadedAtBootBy("mlx5_core"); by == "" && s.udevLoadsNoDrivers() {
			findings = append(findings, cause.ModuleBlocked.Fail(id+"/mlx5_core", "%s is masked or gone, so udev loads no driver for a NIC", driverRules))
		}
	}
	return findings
}

// setAside says which driver holds a PCI vendor's devices for guests. It is empty if none does, or if the stack wants that.
func (s *system) setAside(vendor string) string {
	config, _ := s.modprobe()
	for _, holder := range []string{"vfio_pci", "pci_stub"} {
		ids, _ := kmod.Lookup(config.Options(holder), "ids")
		wanted := s.promisesOption("ids") || strings.Contains(strings.Join(s.expect.KernelArgs, " "), ".ids="+ids)
		if strings.Contains(","+strings.ToLower(ids), ","+vendor+":") && !wanted {
			return config.Setter("ids", ids) + " gives the devices " + ids + " to " + holder
		}
	}
	return ""
}

const driverRules = "80-drivers.rules"

func (s *system) udevLoadsNoDrivers() bool {
	rules, err := s.udevRules()
	has := func(name string) bool {
		return slices.ContainsFunc(rules, func(t rootfs.Text) bool { return path.Base(t.Path) == name && len(t.Lines()) > 0 })
	}
	// The first is how systemd's udev is known.
	return err == nil && has("50-udev-default.rules") && !has(driverRules)
}
