// Package arch is the table of processor architectures, each of which every tool calls something else.
package arch

import (
	"slices"
	"strings"
)

// Arch holds the names of one architecture. Recipes read the tagged ones, as in arch.rpm.
type Arch struct {
	// Name is what stacks, apt and Go call it.
	Name string `cty:"name"`
	// RPM is also what uname, GRUB and most vendors call it.
	RPM   string `cty:"rpm"`
	Conda string `cty:"conda"`
	// NVIDIA is the folder of its CUDA repository and archives.
	NVIDIA string `cty:"nvidia"`
	// Triplet names Debian's library folders.
	Triplet string `cty:"triplet"`
	// EFI ends the names of boot programs, as in shimx64.efi.
	EFI string `cty:"efi"`
	// Azure is a VM size's and an image definition's architecture.
	Azure string
	// Emulator is QEMU's program, and EmulatorPackage the Debian package that has it.
	Emulator, EmulatorPackage string
}

// All lists the architectures that images can be built for.
var All = []Arch{Default}

// Default is that of a stack that names none.
var Default = Arch{
	Name: "amd64", RPM: "x86_64", Conda: "linux-64", NVIDIA: "x86_64", Triplet: "x86_64-linux-gnu", EFI: "x64", Azure: "x64",
	Emulator: "qemu-system-x86_64", EmulatorPackage: "qemu-system-x86",
}

// Find looks an architecture up by its name.
func Find(name string) (Arch, bool) {
	if i := slices.IndexFunc(All, func(a Arch) bool { return a.Name == name }); i >= 0 {
		return All[i], true
	}
	return Default, false
}

// BootLoader is where on the ESP firmware looks for a boot loader when it has no entry for one.
func (a Arch) BootLoader() string { return "EFI/BOOT/BOOT" + strings.ToUpper(a.EFI) + ".EFI" }
