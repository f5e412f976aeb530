// Package pci reads the PCI tree from sysfs.
package pci

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// The vendors.
const (
	NVIDIA = 0x10de
	AMD    = 0x1002
)

// Function is one PCI function.
type Function struct {
	Address string
	// Dir is its folder in sysfs.
	Dir            string
	Vendor, Device uint16
	// Class is the base class and the subclass.
	Class uint16
	// Driver is empty if none is bound.
	Driver string
	// Bridges are the addresses above it, from the root port down.
	Bridges []string
}

// Devices is the folder that lists the functions.
const Devices = "/sys/bus/pci/devices"

// List reads every function.
func List(root rootfs.Root) ([]Function, error) {
	addresses, err := root.Names(Devices)
	var all []Function
	for _, address := range addresses {
		dir := Devices + "/" + address
		number := func(name string) uint64 {
			n, _ := strconv.ParseUint(root.Value(dir+"/"+name), 0, 32)
			return n
		}
		f := Function{
			Address: address, Dir: dir,
			Vendor: uint16(number("vendor")), Device: uint16(number("device")), Class: uint16(number("class") >> 8),
		}
		if driver := root.Link(dir + "/driver"); driver != "" {
			f.Driver = path.Base(driver)
		}
		resolved, _ := root.Resolve(dir)
		for part := range strings.SplitSeq(path.Dir(resolved), "/") {
			if slices.Contains(addresses, part) {
				f.Bridges = append(f.Bridges, part)
			}
		}
		all = append(all, f)
	}
	return all, err
}

// IsGPU reports whether it is a display controller or an accelerator of NVIDIA or AMD.
func (f Function) IsGPU() bool {
	return (f.Vendor == NVIDIA || f.Vendor == AMD) && (f.Class>>8 == 0x03 || f.Class == 0x1200)
}

// IsNVSwitch reports whether it is an NVSwitch.
func (f Function) IsNVSwitch() bool { return f.Vendor == NVIDIA && f.Class == 0x0680 }

// Between lists the ports through which two functions under one root port reach each other, as the kernel's
// peer-to-peer code does. It is empty where their traffic crosses the root complex in any case.
func Between(a, b Function) []string {
	shared := 0
	for shared < min(len(a.Bridges), len(b.Bridges)) && a.Bridges[shared] == b.Bridges[shared] {
		shared++
	}
	if shared == 0 {
		return nil
	}
	return slices.Concat(a.Bridges[shared-1:], b.Bridges[shared:])
}

// BAR1 gives the size of the second memory window, NVIDIA's BAR1, from the content of the resource file.
// The size is zero if the firmware assigned none.
func BAR1(resource string) (size uint64, known bool) {
	const wide = 0x100000
	var rows [][3]uint64
	for line := range strings.Lines(resource) {
		var row [3]uint64
		if _, err := fmt.Sscan(line, &row[0], &row[1], &row[2]); err != nil {
			return 0, false
		}
		rows = append(rows, row)
	}
	// A 64-bit window takes two registers, and the second one's row is empty. On an H100, the first window is such a one.
	index := 1
	if len(rows) > 0 && rows[0][2]&wide != 0 {
		index = 2
	}
	if index >= len(rows) {
		return 0, false
	}
	if start, end := rows[index][0], rows[index][1]; start != 0 && end >= start {
		return end - start + 1, true
	}
	return 0, true
}
