package node

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// AMDInUse reports whether a process holds memory on the AMD GPU at a PCI address.
func AMDInUse(root rootfs.Root, address string) bool {
	const kfd = "/sys/class/kfd/kfd"
	for _, dir := range root.Glob(kfd + "/topology/nodes/*") {
		properties := map[string]uint64{}
		for line := range strings.Lines(root.Value(dir + "/properties")) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			properties[name], _ = strconv.ParseUint(value, 10, 64)
		}
		at := properties["location_id"]
		if fmt.Sprintf("%04x:%02x:%02x.%x", properties["domain"], at>>8, at>>3&0x1f, at&7) != address {
			continue
		}
		return slices.ContainsFunc(root.Glob(kfd+"/proc/*"), func(process string) bool {
			used := root.Value(process + "/vram_" + root.Value(dir+"/gpu_id"))
			return used != "" && used != "0"
		})
	}
	return false
}
