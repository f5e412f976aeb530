package node

import (
	"path"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node/pci"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// NIC is an RDMA device.
type NIC struct {
	pci.Function
	Device string `json:"device"`
	// Software is Soft-RoCE or the like: the CPU moves the bytes, so it says nothing about a GPU.
	Software bool `json:"software"`
}

const nicsDir = "/sys/class/infiniband/"

// NICs lists the RDMA devices by name.
func NICs(root rootfs.Root) (all []NIC) {
	for _, dir := range root.Glob(nicsDir + "*") {
		f := pci.Read(root, dir+"/device")
		// Soft-RoCE names its network interface in "parent", and some kernels link it to that interface's PCI device.
		all = append(all, NIC{f, path.Base(dir), f.Address == "" || root.Exists(dir+"/parent")})
	}
	return all
}

// ManagesSwitches tells the bridges that manage NVLink switches. They look like NICs, and carry no job's traffic.
func (n NIC) ManagesSwitches(root rootfs.Root) bool {
	return strings.Contains(root.Value(nicsDir+n.Device+"/device/vpd"), "SW_MNG")
}

// File is the path that programs open. It is empty if the kernel offers them no verbs on this device.
func (n NIC) File(root rootfs.Root) string {
	for _, dir := range root.Glob("/sys/class/infiniband_verbs/uverbs*") {
		if root.Value(dir+"/ibdev") == n.Device {
			return "/dev/infiniband/" + path.Base(dir)
		}
	}
	return ""
}
