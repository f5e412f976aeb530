package cause

// GPUs in virtual machines.
var (
	VGPUDriverWrong = gpus.ofImage("vgpu-driver-wrong", "log",
		"The VM has a virtual GPU, and its driver is not a vGPU guest driver of a release that the host accepts.",
		"install the GRID driver that the cloud or the host's vGPU release names, in place of the data center driver").
		toldBy("sudo dmesg | grep -i vgpu; cat /proc/driver/nvidia/version # compare the host's release")
	PassthroughNotSetUp = gpus.ofHost("passthrough-not-set-up", "log",
		"The host cannot hand the GPU to a VM: its IOMMU is off, or vfio-pci does not hold the GPU's whole IOMMU group.",
		"turn the IOMMU on in the firmware and the kernel, and bind every device of the group to vfio-pci").
		toldBy("ls /sys/kernel/iommu_groups; lspci -k -d 10de: # on the host; no group, or another driver: this cause")
	ConfidentialModeWrong = gpus.ofHost("confidential-mode-wrong", "log",
		"The GPU's confidential computing mode does not fit the VM, or the GPU was not attested and made ready.",
		"turn the mode on only for a confidential VM; there, run nvidia-persistenced and then `nvidia-smi conf-compute -srs 1`").
		toldBy("nvidia-smi conf-compute -f; nvidia-smi conf-compute -grs; sudo dmesg | grep -iE 'confidential|spdm'")
	WSLNotSetUp = gpus.ofHost("wsl-not-set-up", "log",
		"WSL gets no GPU from Windows: it is WSL 1, the Windows driver is missing or too old, or a Linux driver hides it.",
		"update WSL and the Windows driver, and install no Linux driver inside").
		toldBy("ls -l /dev/dxg; /usr/lib/wsl/lib/nvidia-smi")
)
