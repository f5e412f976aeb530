package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

const (
	registryDwords = "NVreg_RegistryDwords"
	peerMappingKey = "PeerMappingOverride"
)

func (s *system) wantsIBGDA() bool {
	return s.expect.Doorbell != "" || s.job.isOn("NVSHMEM_IB_ENABLE_IBGDA")
}

// checkIBGDAOptions covers a system that has NVSHMEM, or asks for IBGDA, and has never been given the key.
func (s *system) checkIBGDAOptions() []report.Check {
	const id = "ibgda-options"
	_, nvshmem := s.library(libnvshmem)
	if s.promisesOption(registryDwords) || s.driver().version == "" || !s.wantsIBGDA() && (!nvshmem || s.promised) {
		return nil
	}
	_, known := s.loadedOption(nvidia, registryDwords)
	if _, err := s.modprobe(); !known && (s.driver().loaded || err != nil) {
		return one(skip(id, "unknown: the driver's options cannot be read"))
	}
	value := strings.Trim(s.driverOption(registryDwords)+";"+s.driverOption(registryDwords+"PerDevice"), ";")
	if key := registryKey(value, peerMappingKey); key != "" && !sameValue(key, "0") {
		return one(pass(id, "the driver lets the GPU ring the NIC's doorbell"))
	}
	v := s.libraryVersion(libnvshmem)
	if v.atLeast("3.4.5") || v.atLeast("3.0.6") && s.root.Exists("/dev/gdrdrv") {
		return one(cause.IBGDADriverOptionsMissing.Warn(id, "%s is %q, without %s=1, so IBGDA falls back to a CPU doorbell", registryDwords, value, peerMappingKey))
	}
	return one(failIf(s.wantsIBGDA() && v != "", cause.IBGDADriverOptionsMissing.Fail(id,
		"%s is %q, without %s=1, which IBGDA needs before NVSHMEM 3.4.5 unless gdrcopy works", registryDwords, value, peerMappingKey)))
}

// checkIBGDANICs applies NVSHMEM's two conditions: the mlx5 driver, and its filter on names, in which ^ excludes.
func (s *system) checkIBGDANICs() []report.Check {
	const id = "ibgda-nics"
	nics := slices.DeleteFunc(s.nics(), func(n nic) bool { return n.address == "" })
	if !s.wantsIBGDA() || len(nics) == 0 {
		return nil
	}
	rule, v := s.job.settings["NVSHMEM_HCA_PREFIX"], s.libraryVersion(libnvshmem)
	if v.before("3.4.5") || rule == "" && !v.atLeast("3.5.19") {
		rule = "mlx5"
	}
	rule = cmp.Or(rule, "^smi")
	text, excludes := strings.CutPrefix(rule, "^")
	var mlx5, others []string
	for _, n := range nics {
		switch {
		case !strings.HasPrefix(n.driver, "mlx5_core"):
			others = append(others, n.name+" ("+n.driver+")")
		case strings.Contains(n.name, text) != excludes:
			return one(pass(id, "NVSHMEM accepts %s", n.name))
		default:
			mlx5 = append(mlx5, n.name)
		}
	}
	if len(mlx5) > 0 {
		return one(cause.RDMADeviceRenamed.Fail(id, "NVSHMEM takes only devices whose name matches %q, and these are %s", rule, some(mlx5)))
	}
	return one(cause.NICNotMLX5.Fail(id, "IBGDA needs an mlx5 NIC, and there is only %s", some(others)))
}
