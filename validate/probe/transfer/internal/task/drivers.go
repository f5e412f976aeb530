package task

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// confirmDrivers requires that the libraries have opened their drivers. A mock that the loader found first can
// move bytes too, and must not earn a level.
func (r *run) confirmDrivers(onNIC, onGPU bool) error {
	r.begin(failure.Confirm)
	var needed []string
	if onNIC {
		needed = append(needed, "infiniband/uverbs*")
	}
	if onGPU {
		needed = append(needed, map[node.Vendor]string{node.NVIDIA: "nvidiactl", node.AMD: "kfd"}[r.GPU.Vendor])
	}
	open := statAll("/proc/self/fd/*")
	for _, name := range needed {
		pattern := filepath.Join(r.Dev, name)
		if !slices.ContainsFunc(statAll(pattern), func(device os.FileInfo) bool {
			return slices.ContainsFunc(open, func(file os.FileInfo) bool { return os.SameFile(device, file) })
		}) {
			return fmt.Errorf("the bytes compare, but no library has %s open, so they prove nothing about the hardware", pattern)
		}
	}
	return nil
}

func statAll(pattern string) []os.FileInfo {
	var all []os.FileInfo
	paths, _ := filepath.Glob(pattern) // the patterns are well formed
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			all = append(all, info)
		}
	}
	return all
}
