# Causes that keep a NIC from GPU memory.

cause "peermem-not-loaded" {
  fault   = "image"
  summary = "No peer-memory module is loaded, so the NIC cannot register GPU memory by its address."
  next    = "lsmod | grep -E 'nvidia_peermem|nv_peer_mem' # no line: not loaded"
  fix     = "Load nvidia-peermem at boot through /etc/modules-load.d, or use dma-buf with the open driver."
}

cause "peermem-built-without-ofed" {
  fault   = "image"
  summary = "nvidia-peermem was built without the peer-memory API, so it is a stub that refuses to load."
  next    = "sudo modprobe nvidia-peermem; sudo dmesg | tail # Invalid argument and no line about a symbol: the stub"
  fix     = "Install OFED first, then rebuild the NVIDIA driver; or use dma-buf with the open driver."
}

cause "peermem-symbol-version-mismatch" {
  fault   = "image"
  summary = "The peer-memory module was built against other RDMA or NVIDIA modules than the loaded ones."
  next    = "readlink -f /usr/src/ofa_kernel/default; uname -r; modinfo -n ib_core # all three must name one kernel and one OFED"
  fix     = "Rebuild the NVIDIA driver against the OFED that is installed for this kernel."
}

cause "rdma-core-lacks-peer-api" {
  fault   = "image"
  summary = "The loaded RDMA modules have no peer-memory API."
  next    = "grep ib_register_peer_memory_client /proc/kallsyms; modinfo -n ib_core # no symbol: the API is absent"
  fix     = "Install OFED for this kernel and boot with its modules, or use dma-buf with the open driver."
}

cause "peermem-sysfs-missing" {
  fault   = "image"
  summary = "nvidia_peermem is loaded, but not where this library looks for it."
  next    = "ls /sys/module/nvidia_peermem/version /sys/kernel/mm/memory_peers/*/version # only the first exists: this cause"
  fix     = "Use NCCL 2.23.4, UCX 1.18 or NVSHMEM 3.3.9, or later."
}

cause "legacy-peermem-loaded" {
  fault   = "image"
  summary = "The old nv_peer_mem is loaded in place of nvidia_peermem, and IBGDA cannot register its queues with it."
  next    = "lsmod | grep -E 'nvidia_peermem|nv_peer_mem' # nv_peer_mem: this cause"
  fix     = "Remove nv_peer_mem and its service, then load nvidia-peermem."
}

cause "gpu-lacks-dma-buf" {
  fault   = "host"
  summary = "This GPU cannot share its memory by dma-buf."
  next    = "nvidia-smi --query-gpu=name,compute_cap --format=csv # below 7.5, or a GeForce: this cause"
  fix     = "Load nvidia-peermem, or use a data-centre GPU from Turing on."
}

cause "kernel-lacks-dma-buf" {
  fault   = "image"
  summary = "The kernel cannot register a dma-buf for RDMA."
  next    = "uname -r # before 5.12: this cause"
  fix     = "Use kernel 5.12 or later; or load nvidia-peermem and set NCCL_DMABUF_ENABLE=0."
}

cause "nic-lacks-dma-buf" {
  fault   = "host"
  summary = "The NIC's driver or provider cannot register a dma-buf."
  next    = "readlink /sys/class/infiniband/*/device/driver; grep ON_DEMAND_PAGING /boot/config-$(uname -r) # mlx5 needs the option; mlx4 cannot"
  fix     = "Use a recent mlx5 driver and rdma-core 34 or later; or load nvidia-peermem and set NCCL_DMABUF_ENABLE=0."
}

cause "rocm-no-peer-path" {
  fault   = "image"
  summary = "An AMD GPU has neither the peer-memory API nor a kernel that can share its memory by dma-buf."
  next    = "grep ib_register_peer_memory_client /proc/kallsyms; grep -E 'PCI_P2PDMA=|DMABUF_MOVE_NOTIFY=' /boot/config-$(uname -r) # needs the symbol or both options"
  fix     = "Install OFED with AMD's amdgpu, or use a kernel with both options and turn dma-buf on in the library."
}

cause "gpu-lacks-gpudirect" {
  fault   = "host"
  summary = "This GPU has no GPUDirect RDMA; GeForce cards and the GB10 do not."
  next    = "nvidia-smi --query-gpu=name --format=csv # GeForce, TITAN or GB10: this cause"
  fix     = "Use a data-centre or professional GPU, or go through host memory (UCX_IB_GPU_DIRECT_RDMA=no, NCCL_NET_GDR_LEVEL=LOC)."
}

cause "ucx-too-old" {
  fault   = "image"
  summary = "This UCX is too old to choose a working path to GPU memory."
  next    = "ucx_info -v # 1.8 fails on a GeForce; dma-buf needs 1.14; before 1.18 it can miss nvidia_peermem"
  fix     = "Use UCX 1.18 or later."
}

cause "bar1-too-small" {
  fault   = "host"
  summary = "The GPU's BAR1 window is too small for the memory being registered."
  next    = "nvidia-smi -q -d MEMORY | grep -A3 BAR1 # a Total far below the GPU's memory: this cause"
  fix     = "Turn on large BARs in the firmware or the hypervisor, or register less at once."
}

cause "acs-enabled" {
  fault   = "host"
  summary = "PCI access control (ACS) redirects traffic between the GPU and the NIC."
  next    = "systemd-detect-virt --vm; sudo lspci -vvv | grep 'ACSCtl.*ReqRedir+' # none, then any line: this cause"
  fix     = "On bare metal, turn off ACS redirection on the bridges between GPU and NIC. In a VM, leave it on."
}

cause "iommu-translation-on" {
  fault   = "image"
  summary = "The IOMMU translates the addresses that the GPU and the NIC give each other."
  next    = "cat /sys/class/infiniband/*/device/iommu_group/type # DMA or DMA-FQ: translating; identity or no file: not this cause"
  fix     = "On bare metal, boot with iommu=pt. In a VM this is the host's setting."
}

cause "vm-p2p-blocked" {
  fault   = "host"
  summary = "The hypervisor does not pass traffic between the GPU and the NIC: memory registers, and the transfer fails."
  next    = "systemd-detect-virt --vm # anything but none, and the job runs with NCCL_NET_GDR_LEVEL=LOC: this cause"
  fix     = "Have the host's administrator turn on ATS in the NIC and allow peer traffic. No image can fix this."
}

cause "topology-refused" {
  fault   = "host"
  summary = "The NVIDIA driver refuses peer traffic between this GPU and this NIC."
  next    = "nvidia-smi topo -m # the pair should be PIX or PXB"
  fix     = "Pair each GPU with a NIC under the same PCIe switch."
}

cause "vm-topology-flat" {
  fault   = "host"
  summary = "NCCL sees no NIC near the GPU, so it goes through host memory. The job is slow, not broken."
  next    = "nvidia-smi topo -m; echo \"$NCCL_TOPO_FILE\" # no PIX or PXB pair and no file: this cause"
  fix     = "Set NCCL_TOPO_FILE to the topology of this VM size."
}

cause "ibgda-driver-options-missing" {
  fault   = "image"
  summary = "The NVIDIA driver does not let the GPU ring the NIC's doorbell, so IBGDA is off or helped by the CPU."
  next    = "grep -E 'RegistryDwords|EnableStreamMemOPs' /proc/driver/nvidia/params # no PeerMappingOverride=1: this cause"
  fix     = "Set NVreg_RegistryDwords=\"PeerMappingOverride=1;\" and NVreg_EnableStreamMemOPs=1 for nvidia, rebuild the initramfs and reboot."
}

cause "nic-not-mlx5" {
  fault   = "host"
  summary = "IBGDA needs an mlx5 NIC with DEVX, and this is not one."
  next    = "readlink /sys/class/infiniband/*/device/driver # anything but mlx5_core: this cause"
  fix     = "Use ConnectX NICs, or another NVSHMEM transport."
}

cause "rdma-device-renamed" {
  fault   = "image"
  summary = "udev has renamed the RDMA devices, and NVSHMEM takes only names that contain mlx5."
  next    = "ls -l /sys/class/infiniband/*/device/driver # mlx5_core under a name such as ibp... or rocep...: this cause"
  fix     = "Mask 60-rdma-persistent-naming.rules, or set NVSHMEM_HCA_PREFIX."
}

cause "nic-lacks-atomics" {
  fault   = "host"
  summary = "The NIC's firmware does not offer the atomic operations that NVSHMEM needs."
  next    = "sudo mlxconfig query | grep PCI_ATOMIC_MODE"
  fix     = "Change PCI_ATOMIC_MODE in the NIC's firmware."
}

cause "gdrdrv-not-loaded" {
  fault   = "image"
  summary = "gdrcopy's kernel module is not loaded."
  next    = "grep gdrdrv /proc/devices # no line: not loaded"
  fix     = "Install gdrdrv for this kernel and load it at boot."
}

cause "gdrdrv-device-node-missing" {
  fault   = "image"
  summary = "/dev/gdrdrv is missing or stale; loading the module does not create it."
  next    = "grep gdrdrv /proc/devices; ls -l /dev/gdrdrv # the major numbers must agree"
  fix     = "Enable gdrcopy's service, which creates the node at each boot, and pass the node to containers."
}

cause "gdrdrv-too-old-for-driver" {
  fault   = "image"
  summary = "gdrdrv does not suit this NVIDIA driver or this gdrcopy library."
  next    = "modinfo -F version gdrdrv; cat /sys/module/nvidia/version # driver 545 and later needs gdrcopy 2.4.3"
  fix     = "Upgrade gdrcopy and rebuild gdrdrv against the installed driver."
}

cause "ucx-lacks-gpu-support" {
  fault   = "image"
  summary = "UCX was built without CUDA or ROCm, or cannot load that part."
  next    = "ucx_info -d | grep -E 'Transport: (cuda|rocm)' # no line: this cause"
  fix     = "Install a UCX that was built for this GPU, and have MPI use it."
}
