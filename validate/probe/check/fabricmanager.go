package check

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node/pci"
)

var fabricManagerPackage = regexp.MustCompile(`^nvidia-fabric-?manager(-\d+)?$`)

func (s *system) checkFabricManagerVersion() []report.Check {
	const id, program = "fabric-manager/version", "/usr/bin/nv-fabricmanager"
	want := s.driver().version
	if want == "" {
		return nil
	}
	installed := s.packages()
	for _, name := range slices.Sorted(maps.Keys(installed.versions)) {
		if !fabricManagerPackage.MatchString(name) {
			continue
		}
		switch _, _, got := installed.find(name); {
		case got.compare(want) != 0:
			// On a running node without switches it never starts.
			return one(failIf(s.promised || s.access == atRest || s.hasNVSwitch() || s.managesSwitchesInBand(),
				cause.FabricManagerVersionMismatch.Fail(id, "%s has version %s, and the driver has %s", name, got, want)))
		case !installed.held(name) && !s.pinnedByApt(name):
			return one(cause.FabricManagerVersionMismatch.Warn(id, "%s matches driver %s, but is not held, so an upgrade can part them", name, want))
		default:
			return one(pass(id, "%s matches driver %s and is held", name, want))
		}
	}
	data, err := s.root.ReadFile(program)
	switch {
	case err != nil:
		return nil
	case bytes.Contains(data, []byte(want)):
		return one(pass(id, "%s names driver %s", program, want))
	}
	return one(cause.FabricManagerVersionMismatch.Warn(id, "%s does not name driver %s; compare `nv-fabricmanager --version`", program, want))
}

// pinnedByApt reports whether a preference names the package, as those of NVIDIA's pinning packages do.
func (s *system) pinnedByApt(name string) bool {
	preferences, _ := s.root.DropIns("", "/etc/apt/preferences.d")
	return slices.ContainsFunc(linesWith(preferences, "Package:"), func(line string) bool {
		return packages{holds: slices.DeleteFunc(strings.Fields(line), oneOf("*"))}.held(name)
	})
}

func (s *system) hasNVSwitch() bool {
	functions, _ := s.functions()
	return slices.ContainsFunc(functions, pci.Function.IsNVSwitch)
}

// managesSwitchesInBand reports whether the NVSwitches are reached through a ConnectX bridge, as on B200 boards.
func (s *system) managesSwitchesInBand() bool {
	return slices.ContainsFunc(s.nics(), func(n node.NIC) bool { return n.ManagesSwitches(s.root) })
}

// checkFabricManager asks for one only where the switches are this node's to manage.
func (s *system) checkFabricManager() []report.Check {
	const id = "fabric-manager/running"
	inBand := s.managesSwitchesInBand()
	if len(s.gpus(pci.NVIDIA)) == 0 || !inBand && !s.hasNVSwitch() {
		return nil
	}
	if inBand && !s.root.Exists("/sys/class/infiniband_mad/abi_version") {
		return one(cause.IBUmadNotLoaded.Fail(id, "the NVSwitches are managed through InfiniBand datagrams, and ib_umad is not loaded"))
	}
	// The kernel keeps 15 characters of a program's name.
	if slices.ContainsFunc(s.root.Glob("/proc/[1-9]*/comm"), func(f string) bool { return s.root.Value(f) == "nv-fabricmanage" }) {
		return one(pass(id, "nv-fabricmanager runs"))
	}
	if s.root.Value("/proc/1/comm") != "systemd" {
		return one(skip(id, "unknown: the node's processes cannot be seen from here"))
	}
	return one(cause.FabricManagerNotRunning.Fail(id, "the node has NVSwitches, and nv-fabricmanager does not run, so CUDA cannot start"))
}
