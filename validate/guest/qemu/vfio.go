package qemu

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

var pciAddress = regexp.MustCompile(`^([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// checkPassThrough returns the devices' full addresses and the size of their BARs. It only reads: taking a device
// from its driver can bring down a host, so that is left to the host's owner.
func checkPassThrough(root string, given []string) (addresses []string, barBytes uint64, err error) {
	for _, address := range given {
		address = strings.ToLower(address)
		match := pciAddress.FindStringSubmatch(address)
		if match == nil {
			return nil, 0, exit.With(exit.Usage, fmt.Errorf("%q is not a PCI address such as 0000:17:00.0", address))
		}
		if match[1] == "" {
			address = "0000:" + address
		}
		if slices.Contains(addresses, address) {
			return nil, 0, exit.With(exit.Usage, fmt.Errorf("the device %s is named twice", address))
		}
		addresses = append(addresses, address)
	}
	var problems []error
	for _, address := range addresses {
		size, err := checkDevice(root, address)
		problems = append(problems, err)
		barBytes += size
	}
	return addresses, barBytes, errors.Join(problems...)
}

func checkDevice(root, address string) (barBytes uint64, err error) {
	devices := filepath.Join(root, "sys/bus/pci/devices")
	dir := filepath.Join(devices, address)
	if !exists(dir) {
		return 0, fmt.Errorf("this host has no PCI device %s\nSee `lspci -D`.", address)
	}
	group := linkName(dir, "iommu_group")
	if group == "" {
		return 0, fmt.Errorf("%s is in no IOMMU group\nTurn on the IOMMU in the host's firmware and on its kernel's command line.", address)
	}
	if linkName(dir, "driver") != "vfio-pci" {
		return 0, fmt.Errorf("%s is not bound to vfio-pci\nRun `driverctl set-override %[1]s vfio-pci`.", address)
	}
	members, err := os.ReadDir(filepath.Join(dir, "iommu_group/devices"))
	if err != nil {
		return 0, err
	}
	for _, member := range members {
		// These are the drivers that the kernel tolerates in a group that is handed over.
		driver := linkName(filepath.Join(devices, member.Name()), "driver")
		if !slices.Contains([]string{"", "vfio-pci", "pci-stub", "pcieport"}, driver) {
			return 0, fmt.Errorf("%s shares IOMMU group %s with %s, which %s drives\nBind that device to vfio-pci too.",
				address, group, member.Name(), driver)
		}
	}
	return barSize(dir)
}

func linkName(dir, link string) string {
	target, err := os.Readlink(filepath.Join(dir, link))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

func barSize(dir string) (total uint64, err error) {
	resources, err := os.ReadFile(filepath.Join(dir, "resource"))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(resources)) {
		var start, end uint64
		if _, err := fmt.Sscan(line, &start, &end); err != nil {
			return 0, fmt.Errorf("reading %s/resource: %w", dir, err)
		}
		if end > start {
			total += end - start + 1
		}
	}
	return total, nil
}

// passThroughArgs puts the devices under one PCIe switch. On a flat bus, the NVIDIA driver and NCCL judge a GPU
// and a NIC too far apart for GPUDirect.
func passThroughArgs(addresses []string, barBytes uint64) []string {
	if len(addresses) == 0 {
		return nil
	}
	// OVMF's own 32 GiB window is smaller than one data-centre GPU's BAR. Alignment can double what BARs take.
	windowMiB := max(uint64(2)<<bits.Len64(barBytes>>20), 32<<10)
	args := []string{
		"-fw_cfg", fmt.Sprintf("name=opt/ovmf/X-PciMmio64Mb,string=%d", windowMiB),
		"-device", "pcie-root-port,id=root,chassis=1",
		"-device", "x3130-upstream,id=switch,bus=root",
	}
	for i, address := range addresses {
		args = append(args,
			"-device", fmt.Sprintf("xio3130-downstream,id=port%d,bus=switch,chassis=2,slot=%[1]d", i),
			"-device", fmt.Sprintf("vfio-pci,host=%s,bus=port%d,rombar=0", address, i))
	}
	return args
}
