# Causes that keep a GPU from starting.

cause "modules-missing-for-kernel" {
  fault   = "image"
  summary = "The modules were not built for the running kernel, as happens after a kernel update."
  next    = "uname -r; dkms status; modinfo -n nvidia # no module for this kernel: this cause"
  fix     = "Install this kernel's headers, run `dkms autoinstall`, and hold the kernel."
}

cause "secure-boot-rejects-module" {
  fault   = "image"
  summary = "The kernel refuses a module that no enrolled key has signed."
  next    = "mokutil --sb-state; modinfo -F signer nvidia # enabled, with no signer or one that is not enrolled: this cause"
  fix     = "Use signed modules, enrol the signing key, or turn Secure Boot off."
}

cause "driver-library-mismatch" {
  fault   = "image"
  summary = "The loaded NVIDIA module and the driver's libraries are different versions."
  next    = "cat /sys/module/nvidia/version; modinfo -F version nvidia # if they differ, a reboot is pending"
  fix     = "Reboot. If it remains, install one version of every driver package and rebuild the initramfs."
}

cause "stale-initramfs" {
  fault   = "image"
  summary = "The initramfs holds an older NVIDIA module or older options than the disk."
  next    = "sudo lsinitramfs /boot/initrd.img-$(uname -r) | grep nvidia # or lsinitrd; suspect it if the fault outlives a reboot"
  fix     = "Run `update-initramfs -u` or `dracut -f`, and reboot."
}

cause "gpu-bound-to-other-driver" {
  fault   = "image"
  summary = "Another driver, such as nouveau or vfio-pci, holds the GPU."
  next    = "lspci -k -d 10de: # \"Kernel driver in use\" must be nvidia"
  fix     = "Blacklist nouveau and nova_core, rebuild the initramfs and reboot."
}

cause "open-kernel-module-required" {
  fault   = "image"
  summary = "This needs NVIDIA's open kernel module, and the proprietary one is installed."
  next    = "modinfo -F license nvidia # NVIDIA is proprietary; Dual MIT/GPL is open"
  fix     = "Install the open flavour of the driver."
}

cause "driver-lacks-gpu-support" {
  fault   = "image"
  summary = "This release or flavour of the NVIDIA driver does not support the GPU."
  next    = "lspci -nn -d 10de:; modinfo nvidia | grep -E '^(version|license)' # V100 and older need the proprietary module, R580 or earlier"
  fix     = "Install a release and flavour that list this GPU."
}

cause "gsp-firmware-missing" {
  fault   = "image"
  summary = "The driver's GSP firmware is missing."
  next    = "modinfo -F firmware nvidia; ls /lib/firmware/nvidia/*/gsp*.bin # each named file must exist"
  fix     = "Install the firmware package of this driver version and rebuild the initramfs."
}

cause "cuda-newer-than-driver" {
  fault   = "image"
  summary = "The program was built for a newer CUDA than the driver supports."
  next    = "nvidia-smi | grep 'CUDA Version' # lower than the program's CUDA: this cause"
  fix     = "Upgrade the driver, or use a build for its CUDA version."
}

cause "wrong-libcuda-first" {
  fault   = "image"
  summary = "The loader finds a stub or compat libcuda before the driver's own."
  next    = "ldconfig -p | grep libcuda.so; echo \"$LD_LIBRARY_PATH\" # a compat or stubs folder first: this cause"
  fix     = "Take that folder out of LD_LIBRARY_PATH and /etc/ld.so.conf.d."
}

cause "fabric-manager-not-running" {
  fault   = "image"
  summary = "This NVSwitch system has no running fabric manager, so CUDA cannot start."
  next    = "systemctl status nvidia-fabricmanager; journalctl -b -u nvidia-fabricmanager # the journal says why it stopped"
  fix     = "Install and enable the fabric manager of the driver's exact version."
}

cause "fabric-manager-version-mismatch" {
  fault   = "image"
  summary = "The fabric manager is not the same version as the driver."
  next    = "nv-fabricmanager --version; cat /sys/module/nvidia/version # every field must agree"
  fix     = "Install the fabric manager of the driver's exact version, and hold both."
}

cause "ib-umad-not-loaded" {
  fault   = "image"
  summary = "ib_umad is not loaded. InfiniBand's tools need it, and so does the fabric manager from the B200 on."
  next    = "cat /sys/class/infiniband_mad/abi_version; modinfo -n ib_umad # no such file: not loaded"
  fix     = "Load ib_umad at boot. Ubuntu's cloud kernels keep it in linux-modules-extra."
}

cause "imex-channel-missing" {
  fault   = "host"
  summary = "Multi-node NVLink has no usable IMEX channel."
  next    = "ls -l /dev/nvidia-caps-imex-channels; nvidia-imex-ctl -N # needs a channel, and every node ready"
  fix     = "Start nvidia-imex, create a channel and pass it to the job; or set NCCL_MNNVL_ENABLE=0."
}

cause "bar-unassigned" {
  fault   = "host"
  summary = "The firmware gave the GPU's memory window no address."
  next    = "sudo lspci -vv -d 10de: | grep Region # unassigned, ignored or missing: this cause"
  fix     = "Turn on Above 4G Decoding, enlarge the VM's 64-bit MMIO space, or try pci=realloc."
}

cause "gpu-not-visible" {
  fault   = "host"
  summary = "The machine, container or job has been given no GPU."
  next    = "lspci -d 10de:; ls -l /dev/nvidia*; echo \"$CUDA_VISIBLE_DEVICES\" # the first to lack the GPU is where it was lost"
  fix     = "Attach the GPU to the VM, and request it for the container or job."
}

cause "gpu-hardware-fault" {
  fault   = "host"
  summary = "A GPU or one of its links has failed."
  next    = "sudo dmesg | grep -E 'Xid|fallen off'; nvidia-smi -q -d ECC,ROW_REMAPPER"
  fix     = "Drain and reboot the node. If it recurs, report the node to its provider."
}

cause "library-missing" {
  fault   = "image"
  summary = "A GPU or communication library is absent, or not on the loader's path."
  next    = "ldconfig -p | grep -E 'nccl|rccl|nvshmem|libuc[ps]|gdrapi'; echo \"$LD_LIBRARY_PATH\""
  fix     = "Install the library, list its folder in /etc/ld.so.conf.d and run ldconfig."
}

cause "library-version-wrong" {
  fault   = "image"
  summary = "The loader finds another version of NCCL or NVSHMEM than the program was built for."
  next    = "find / -xdev '(' -name 'libnccl.so*' -o -name 'libnvshmem_host.so*' ')' 2>/dev/null; echo \"$LD_LIBRARY_PATH\" # several versions: this cause"
  fix     = "Remove the other copy, or take its folder out of the loader's path, on every node."
}
