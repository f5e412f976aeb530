// Package node reads what sysfs and procfs say about a node's GPUs and RDMA ports. It opens no device.
package node

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Vendor is a GPU's maker.
type Vendor string

// The vendors.
const (
	NVIDIA Vendor = "NVIDIA"
	AMD    Vendor = "AMD"
)

// Node is what is known before any library is loaded.
type Node struct {
	GPUs  []GPU  `json:"gpus"`
	Ports []Port `json:"ports"`

	VM bool `json:"vm"`
	// DriverReady means that the GPU's API can start without loading a module or making a device node.
	DriverReady bool `json:"driver_ready"`
	// Proprietary is NVIDIA's closed kernel module, which has no dma-buf.
	Proprietary bool `json:"proprietary"`
	// Peermem, LegacyPeermem and GDRDrv say which modules are loaded.
	Peermem       bool `json:"peermem"`
	LegacyPeermem bool `json:"legacy_peermem"`
	GDRDrv        bool `json:"gdrdrv"`
}

// PCI is a device's place on the bus.
type PCI struct {
	Address string `json:"address"`
	// Path is the root complex and the bridges above the device, from the top.
	Path   []string `json:"path"`
	NUMA   string   `json:"numa"`
	Driver string   `json:"driver"`
	// Translated means that an IOMMU translates the device's DMA.
	Translated bool `json:"translated"`
}

// GPU is a GPU on the PCI bus.
type GPU struct {
	PCI
	Vendor Vendor `json:"vendor"`
}

// Read reads the node whose /sys, /proc and /dev are under root.
func Read(root string) Node {
	loaded := func(module string) bool { return exists(root, "sys/module", module) }
	version := text(root, "proc/driver/nvidia/version")
	n := Node{
		GPUs:          readGPUs(root),
		Ports:         readPorts(root),
		VM:            slices.Contains(strings.Fields(text(root, "proc/cpuinfo")), "hypervisor"),
		DriverReady:   exists(root, "dev/nvidiactl") && exists(root, "dev/nvidia-uvm"),
		Proprietary:   version != "" && !strings.Contains(version, "Open Kernel Module"),
		Peermem:       loaded("nvidia_peermem"),
		LegacyPeermem: loaded("nv_peer_mem"),
		GDRDrv:        loaded("gdrdrv"),
	}
	if len(n.GPUs) > 0 && n.GPUs[0].Vendor == AMD {
		n.DriverReady = exists(root, "dev/kfd")
	}
	return n
}

// readGPUs lists one vendor's GPUs, in the order of their addresses.
func readGPUs(root string) []GPU {
	var nvidia, amd []GPU
	for _, dir := range entries(root, "sys/bus/pci/devices") {
		vendor, class := text(dir, "vendor"), text(dir, "class")
		display := strings.HasPrefix(class, "0x03")
		switch {
		case vendor == "0x10de" && display:
			nvidia = append(nvidia, GPU{readPCI(dir), NVIDIA})
		// An AMD VGA controller counts only where the compute driver runs: most just drive a screen.
		case vendor == "0x1002" && (class == "0x038000" || class == "0x120000" || display && exists(root, "dev/kfd")):
			amd = append(amd, GPU{readPCI(dir), AMD})
		}
	}
	if len(nvidia) > 0 {
		return nvidia
	}
	return amd
}

// readPCI follows a link to a device. The address is empty if the device is not on a PCI bus.
func readPCI(link string) PCI {
	dir, err := filepath.EvalSymlinks(link)
	if err != nil || !exists(dir, "class") || !exists(dir, "vendor") {
		return PCI{}
	}
	driver, _ := os.Readlink(filepath.Join(dir, "driver"))
	_, driver = filepath.Split(driver)
	var path []string
	// Hyper-V puts each root complex deep under its own bus, and what lies above that says nothing about distance.
	if start := strings.LastIndex(dir, "/pci"); start >= 0 {
		path = strings.Split(filepath.Dir(dir[start+1:]), "/")
	}
	return PCI{
		Address: filepath.Base(dir), Path: path, NUMA: text(dir, "numa_node"), Driver: driver,
		Translated: strings.HasPrefix(text(dir, "iommu_group/type"), "DMA"),
	}
}

// Shared counts the root complex and bridges that two devices have in common. More is nearer.
func (p PCI) Shared(other PCI) int {
	n := 0
	for n < len(p.Path) && n < len(other.Path) && p.Path[n] == other.Path[n] {
		n++
	}
	return n
}

// text is a file's content, or nothing: sysfs refuses to read many attributes that do not apply.
func text(path ...string) string {
	data, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(data))
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

func entries(path ...string) []string {
	dir := filepath.Join(path...)
	found, _ := os.ReadDir(dir)
	paths := make([]string, len(found))
	for i, entry := range found {
		paths[i] = filepath.Join(dir, entry.Name())
	}
	return paths
}
