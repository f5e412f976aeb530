package qemu

import (
	"fmt"
	"strings"
)

// The descriptors that QEMU inherits.
const (
	monitorFD = 3
	linkFD    = 4
)

// emulatedCPU is x86-64-v2, the least that EL 9 runs on. As an AMD model it spares the guest page-table isolation,
// whose flushes are very slow in an emulator, and so are the wide vector instructions that it lacks.
const emulatedCPU = "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand"

func (p plan) args() []string {
	machine := "q35,sata=off,smbus=off,smm=off"
	args := []string{"-nodefaults", "-no-user-config", "-display", "none", "-smp", fmt.Sprint(p.CPUs), "-m", fmt.Sprint(p.MemoryMiB)}
	if p.SecureBoot {
		machine = "q35,sata=off,smbus=off,smm=on"
	}
	if p.SecureBoot || p.Placeholder != nil {
		// Only system management mode may write to the flash. Else the kernel could undo Secure Boot, and the chip would
		// take writes to the placeholder for commands. Firmware without that mode keeps its variables in memory.
		args = append(args, "-global", "driver=cfi.pflash01,property=secure,value=on")
	}
	if p.Placeholder != nil {
		args = append(args, "-acpitable", "sig=SSDT,rev=2,oem_id=HPCIMG,oem_table_id=STANDIN,data="+tableName)
	}
	if p.kvm {
		args = append(args, "-accel", "kvm", "-cpu", "host,host-phys-bits=on")
	} else {
		// With a thread for each CPU, one can run a stale translation of code that another has just patched.
		// A sound kernel then dies of a stray int3, as seen with QEMU 7.2 on a busy host, and the image gets the blame.
		args = append(args, "-accel", "tcg,thread=single,tb-size=1024", "-cpu", emulatedCPU)
		if p.OwnClock {
			args = append(args, "-icount", "shift=1")
		}
	}
	args = append(args,
		"-machine", machine,
		"-chardev", fmt.Sprintf("socket,id=monitor,fd=%d", monitorFD), "-mon", "monitor,mode=control",
		"-chardev", "file,id=console,path="+escape(p.Console), "-serial", "chardev:console",
		"-drive", "if=pflash,format=raw,readonly=on,file.filename="+escape(p.firmware.code),
		"-drive", "if=pflash,format=raw,file="+flashName,
		// Nothing needs the overlay afterwards, so no write waits for the host's disk.
		"-drive", "if=none,id=disk,format=qcow2,cache=unsafe,file="+overlayName, "-device", "virtio-blk-pci,drive=disk,bootindex=0",
		"-drive", "if=none,id=seed,format=raw,readonly=on,file="+seedName, "-device", "virtio-blk-pci,drive=seed",
		"-device", "virtio-rng-pci",
		// With port 0 the kernel picks a free one as QEMU binds it, so parallel builds cannot collide.
		"-netdev", "user,id=login,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:0-:22",
		"-device", "virtio-net-pci,netdev=login,romfile=,mac="+loginMAC,
	)
	if p.Link != nil {
		args = append(args, "-netdev", fmt.Sprintf("socket,id=link,fd=%d", linkFD),
			"-device", "virtio-net-pci,netdev=link,romfile=,mac="+p.Link.mac)
	}
	for _, device := range p.Devices {
		args = append(args, "-device", device)
	}
	return append(args, passThroughArgs(p.PassThrough, p.barBytes)...)
}

// escape keeps a comma in a value from starting another option.
func escape(value string) string { return strings.ReplaceAll(value, ",", ",,") }
