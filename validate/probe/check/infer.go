package check

import (
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// infer makes promises out of what is installed, for a system without a manifest.
func (s *system) infer() manifest.Manifest {
	e := manifest.Expect{Modules: s.inferModules()}
	if loader, err := s.loader(); err == nil {
		for _, name := range []string{libcuda, libnvml, libverbs, libnccl, libucp, libnvshmem} {
			if _, ok := loader.Find(name); ok {
				e.Libraries = append(e.Libraries, manifest.Library{Name: name})
			}
		}
	}
	_, e.Verbs = s.library(libverbs)
	// libibverbs comes with many programs, also onto machines that will never do RDMA.
	e.Memlock = e.Verbs && (s.access == atRest || len(s.nics()) > 0)
	// In a container, moving bytes is all that level booted can ask for.
	e.SoftRoCE = s.options.SoftRoCE || len(s.nics()) > 0 || !s.runsSystemd()

	if slices.ContainsFunc(e.Modules, func(m manifest.Module) bool { return m.Name == nvidia }) {
		index, _ := s.index()
		for _, rival := range []string{"nouveau", "nova_core"} {
			if _, ok := index[rival]; ok {
				e.Blacklist = append(e.Blacklist, rival)
			}
		}
	}
	// Whoever wrote the key down wants it to arrive.
	if config, err := s.modprobe(); err == nil && s.driver().version != "" && config.Mentions(peerMappingKey+"=1") {
		e.ModuleOptions = []manifest.ModuleOption{{
			Module: nvidia, Name: registryDwords, Keys: []string{peerMappingKey + "=1"}, Cause: cause.IBGDADriverOptionsMissing.Slug,
		}}
	}
	e.GPUChecks = []string{report.CheckDMABuf}
	if s.dmaBufLacks() != "" {
		e.GPUChecks = []string{report.CheckPeermem}
	}

	requirements := e.Requirements()
	for i, req := range requirements {
		switch {
		case req.ID == report.CheckManifest || req.ID == report.CheckSealed || req.ID == report.CheckKernel:
			requirements[i].NotApplicable = "there is no manifest"
		case req.ID == report.CheckUnits && !s.runsSystemd():
			requirements[i].NotApplicable = "systemd does not run here"
		case req.ID == report.CheckDrivers && !s.hasNVIDIA():
			requirements[i].NotApplicable = "there is no device for the installed drivers"
		}
	}
	return manifest.Manifest{Kernel: s.kernel, Expect: e, Requirements: requirements}
}

func (s *system) inferModules() []manifest.Module {
	var modules []manifest.Module
	add := func(name string, imports ...string) {
		modules = append(modules, manifest.Module{
			Name: name, File: s.locate(name), Imports: imports, Firmware: name == nvidia, NeedsGPU: true,
		})
	}
	// A container has no modules of its own, and a driver container keeps the node's out of sight.
	if s.locate(nvidia) == "" && (s.kernel == "" || !s.root.Exists(s.modulesDir(s.kernel)) || s.loaded(nvidia) || !s.meantToHaveDriver()) {
		return nil
	}
	add(nvidia)
	for _, name := range []string{nvidiaUVM, gdrdrv} {
		if s.locate(name) != "" {
			add(name)
		}
	}
	// Every driver ships a peermem, mostly a stub that nothing uses.
	by, _ := s.loadedAtBootBy(peermem)
	if by != "" || s.locate(peermem) != "" && s.needsPeermem() {
		add(peermem, peerAPI)
	}
	return modules
}

// meantToHaveDriver looks for the rest of a driver whose module this kernel lacks.
func (s *system) meantToHaveDriver() bool {
	_, hasLibrary := s.library(libnvml)
	return hasLibrary || len(s.root.Glob("/var/lib/dkms/nvidia*", s.modulesDir("*")+"/updates/dkms/nvidia*.ko*")) > 0
}
