// Package arch is the table of processor architectures, each of which every tool calls something else.
package arch

import (
	"debug/elf"
	"runtime"
	"slices"
	"strings"
)

// Arch holds the names of one architecture. Recipes read the tagged ones, as in arch.rpm.
type Arch struct {
	// Name is what stacks, apt and Go call it.
	Name string `cty:"name"`
	// RPM is also what uname, QEMU and most vendors call it.
	RPM   string `cty:"rpm"`
	Conda string `cty:"conda"`
	// NVIDIA is the folder of its CUDA repository and archives.
	NVIDIA string `cty:"nvidia"`
	// Triplet names Debian's library folders and cross compilers.
	Triplet string `cty:"triplet"`
	// EFI ends the names of boot programs, as in shimx64.efi, and GRUB starts that of its folder, as in x86_64-efi.
	EFI  string `cty:"efi"`
	GRUB string `cty:"grub"`
	// Console is the first serial port of a virtual machine.
	Console string `cty:"console"`
	// Azure is a VM size's and an image definition's architecture.
	Azure string
	ELF   elf.Machine
	// RootPartition is the root's type in the Discoverable Partitions Specification.
	RootPartition string
	// NCCL is its name in a topology file.
	NCCL string
	// Emulator is QEMU's program, and EmulatorPackage the Debian package that has it.
	Emulator, EmulatorPackage string
	// EmulatedCPU is the model that runs every supported OS soonest.
	EmulatedCPU string
}

// The architectures that images can be built for.
var (
	AMD64 = Arch{
		Name: "amd64", RPM: "x86_64", Conda: "linux-64", NVIDIA: "x86_64", NCCL: "x86_64", Triplet: "x86_64-linux-gnu", EFI: "x64", GRUB: "x86_64",
		Console: "ttyS0", Azure: "x64", ELF: elf.EM_X86_64, RootPartition: "4F68BCE3-E8CD-4DB1-96E7-FBCAF984B709",
		Emulator: "qemu-system-x86_64", EmulatorPackage: "qemu-system-x86",
		// This is x86-64-v2, the least that EL 9 runs on. As an AMD model it spares the guest page-table isolation,
		// whose flushes are very slow in an emulator, and so are the wide vector instructions that it lacks.
		EmulatedCPU: "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand",
	}
	ARM64 = Arch{
		Name: "arm64", RPM: "aarch64", Conda: "linux-aarch64", NVIDIA: "sbsa", NCCL: "arm64", Triplet: "aarch64-linux-gnu", EFI: "aa64", GRUB: "arm64",
		Console: "ttyAMA0", Azure: "Arm64", ELF: elf.EM_AARCH64, RootPartition: "B921B045-1DF0-41C3-AF44-4C6F280D3FAE",
		Emulator: "qemu-system-aarch64", EmulatorPackage: "qemu-system-arm",
		// It has all three page sizes, and neither pointer authentication nor SVE, which are very slow in an emulator.
		EmulatedCPU: "neoverse-n1",
	}
	All = []Arch{AMD64, ARM64}
)

// Default is that of a stack that names none.
var Default = AMD64

// Find looks an architecture up by its name, or by uname's word for it.
func Find(name string) (Arch, bool) {
	if i := slices.IndexFunc(All, func(a Arch) bool { return a.Name == name || a.RPM == name }); i >= 0 {
		return All[i], true
	}
	return Default, false
}

// Of is Find for a name that a plan has checked. A file that has none is for Default.
func Of(name string) Arch {
	found, _ := Find(name)
	return found
}

// Names lists what a stack can ask for.
func Names() (names []string) {
	for _, a := range All {
		names = append(names, a.Name)
	}
	return names
}

// Host is what this program runs on.
func Host() Arch { return Of(runtime.GOARCH) }

// BootLoader is where on the ESP firmware looks for a boot loader when it has no entry for one.
func (a Arch) BootLoader() string { return "EFI/BOOT/BOOT" + strings.ToUpper(a.EFI) + ".EFI" }
