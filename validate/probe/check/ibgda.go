package check

import (
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/recipes/catalog/facts"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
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
	v, since := s.libraryVersion(libnvshmem), facts.NVSHMEM()
	if v.atLeast(since.RingsByHostMemory) || v.atLeast(since.RingsByGDRCopy) && s.root.Exists("/dev/gdrdrv") {
		return one(cause.IBGDADriverOptionsMissing.Warn(id, "%s is %q, without %s=1, so IBGDA falls back to a CPU doorbell", registryDwords, value, peerMappingKey))
	}
	return one(failIf(s.wantsIBGDA() && v != "", cause.IBGDADriverOptionsMissing.Fail(id,
		"%s is %q, without %s=1, which IBGDA needs before NVSHMEM %s unless gdrcopy works", registryDwords, value, peerMappingKey, since.RingsByHostMemory)))
}

// checkIBGDANICs applies NVSHMEM's two conditions: the mlx5 driver, and its filter on names.
func (s *system) checkIBGDANICs() []report.Check {
	const id = "ibgda-nics"
	nics := slices.DeleteFunc(s.nics(), func(n node.NIC) bool { return n.Driver == "" })
	if !s.wantsIBGDA() || len(nics) == 0 {
		return nil
	}
	v, prefix := string(s.libraryVersion(libnvshmem)), s.job.settings["NVSHMEM_HCA_PREFIX"]
	filter, oldest := facts.NICFilterOf(v, prefix), facts.NVSHMEM().NICFilters[0]
	var taken, skipped, others []string
	for _, n := range nics {
		switch {
		case !strings.HasPrefix(n.Driver, facts.NVSHMEM().NICDriver):
			others = append(others, n.Device+" ("+n.Driver+")")
		case filter.Accepts(n.Device):
			taken = append(taken, n.Device)
		default:
			skipped = append(skipped, n.Device)
		}
	}
	switch {
	// A job may bring an NVSHMEM of its own, of any age.
	case len(taken) > 0 && v == "" && prefix == "" && !slices.ContainsFunc(taken, oldest.Accepts):
		return one(cause.RDMADeviceRenamed.Warn(id, "NVSHMEM before %s takes only devices whose name matches %q, and these are %s", filter.Since, oldest.Rule, some(taken)))
	case len(taken) > 0:
		return one(pass(id, "NVSHMEM accepts %s", taken[0]))
	case len(skipped) > 0:
		return one(cause.RDMADeviceRenamed.Fail(id, "NVSHMEM takes only devices whose name matches %q, and these are %s", filter.Rule, some(skipped)))
	}
	return one(cause.NICNotMLX5.Fail(id, "IBGDA needs an mlx5 NIC, and there is only %s", some(others)))
}
