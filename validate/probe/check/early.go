package check

import (
	"maps"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

// checkInitramfsModules covers the drivers of hardware that the image has not been booted on yet.
func (s *system) checkInitramfsModules() []report.Check {
	const id = report.CheckInitramfs
	if len(s.expect.InitramfsModules) == 0 {
		return nil
	}
	files, err := s.initramfs()
	if err != nil {
		return one(unknown(id, err))
	}
	var held, missing []string
	for name := range maps.Keys(files) {
		held = append(held, kmod.NameOf(name))
	}
	index, _ := s.index()
	for _, name := range s.expect.InitramfsModules {
		if s.builtIn(s.kernel, name) {
			continue
		}
		for _, needed := range append([]string{name + ".ko"}, index[kmod.Normal(name)].Needs...) {
			if module := kmod.NameOf(needed); !slices.Contains(held, module) && !slices.Contains(missing, module) {
				missing = append(missing, module)
			}
		}
	}
	if missing != nil {
		return one(cause.InitramfsLacksDriver.Fail(id, "the initramfs of %s lacks %s", s.kernel, some(missing)))
	}
	return one(pass(id, "in the initramfs or built in: %s", some(s.expect.InitramfsModules)))
}
