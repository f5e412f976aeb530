package cause

var modules = &section{title: "Kernel modules"}

// Kernel modules.
var (
	ModulesMissingForKernel = modules.ofImage("modules-missing-for-kernel", "tree",
		"A module is absent or built for another kernel, as happens after a kernel update, or the next kernel will lack it.",
		"install this kernel's headers and extra modules, run `dkms autoinstall -k RELEASE` and depmod, and hold the kernel").
		toldBy("uname -r; dkms status; modinfo -n nvidia # no module for this kernel: this cause")
	DKMSSourceMissing = modules.ofImage("dkms-source-missing", "tree",
		"DKMS has lost a module's source, or its record of the module, so the next kernel gets no such module.",
		"reinstall the module's DKMS package, and let no provisioner empty /usr/src or /var/lib/dkms")
	ModuleDamaged = modules.ofImage("module-damaged", "tree",
		"Its file does not unpack or parse.",
		"reinstall the module's package, or rebuild it with DKMS")
	ModuleDiffers = modules.ofImage("module-differs", "tree",
		"It has another name, version or licence than promised.",
		"remove the other build of the module, reinstall the locked one and run depmod")
	ModuleIsStub = modules.ofImage("module-is-stub", "tree",
		"It lacks a symbol that the real module uses.",
		"install what the module builds against, then rebuild it")
	ModuleSymbolMismatch = modules.ofImage("module-symbol-mismatch", "tree",
		"A symbol that it needs is absent, or has another version.",
		"rebuild the module against this kernel and the modules below it, and run depmod")
	ModuleSymbolsUnverified = modules.ofImage("module-symbols-unverified", "tree",
		"There is no `Module.symvers` to link it against. A warning.",
		"install this kernel's headers, whose Module.symvers lists its symbols")
	ModuleBlocked = modules.ofImage("module-blocked", "tree",
		"An `install` rule, a blacklist, a kernel argument or a masked udev rule keeps it, or a module below it, from loading; or vfio-pci takes its NIC.",
		"remove the modprobe.d rule or kernel argument that keeps the module from loading")
	ModuleUnwanted = modules.ofImage("module-unwanted", "tree",
		"A module is installed that the stack promises is not.",
		"remove the module's package, or add its recipe to the stack")
	ModuleOptionLost = modules.ofImage("module-option-lost", "tree",
		"A promised option does not reach the module under one of its names.",
		"keep one options line for the parameter, under every name of the module: the last one wins")
	ModuleOptionIgnored = modules.ofImage("module-option-ignored", "tree",
		"`NVreg_EnableGpuFirmware=0` is set for the open module, which always uses the firmware. A warning.",
		"remove the option, or use the proprietary flavor where the GPU allows it")
	ModuleNotBlacklisted = modules.ofImage("module-not-blacklisted", "tree",
		"A promised blacklist is missing, on disk or in the initramfs.",
		"blacklist the module in /etc/modprobe.d and regenerate the initramfs")
	InitramfsLacksDriver = modules.ofImage("initramfs-lacks-driver", "tree",
		"A module that a recipe promises for the initramfs, or one that it needs, is not there.",
		"install the kernel's package with that module, list it for the initramfs, and regenerate that")
	StaleInitramfs = modules.ofImage("stale-initramfs", "tree",
		"The initramfs loads the module in another build, or with other options.",
		"run `update-initramfs -u -k all` or `dracut -f --regenerate-all`, and reboot; dracut copies /etc/modprobe.d only with hostonly or install_items").
		toldBy("sudo lsinitramfs /boot/initrd.img-$(uname -r) | grep nvidia # or lsinitrd; suspect it if the fault outlives a reboot")
	FirmwareMissing = modules.ofImage("firmware-missing", "tree",
		"A file that the module names is not in `/lib/firmware`.",
		"install the firmware package that belongs to the module")
	SecureBootRejectsModule = modules.ofImage("secure-boot-rejects-module", "tree, boot",
		"A module is unsigned, or its key is not enrolled.",
		"sign the module with an enrolled key, or turn Secure Boot off for the machine").
		toldBy("mokutil --sb-state; modinfo -F signer nvidia # enabled, with no signer or one that is not enrolled: this cause")
	ModuleNotLoaded = modules.ofImage("module-not-loaded", "boot",
		"Start-up did not load a driver whose device is there.",
		"read `journalctl -b -k`, and have a unit or /etc/modules-load.d load the module")
)
