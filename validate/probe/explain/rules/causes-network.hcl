# Causes in the RDMA stack, the fabric and the job's limits.

cause "memlock-too-low" {
  fault   = "image"
  summary = "The job may not lock enough memory for RDMA."
  next    = "ulimit -l # run it inside the job, not at a login; anything but unlimited: this cause"
  fix     = "Set memlock to unlimited in limits.d and in the unit that starts jobs (LimitMEMLOCK=infinity); for Docker, --ulimit memlock=-1."
}

cause "shm-too-small" {
  fault   = "host"
  summary = "/dev/shm is too small or full."
  next    = "df -h /dev/shm # run it inside the job; 64M or nearly full: this cause"
  fix     = "Give the container more, with --shm-size or a memory-backed volume."
}

cause "verbs-provider-missing" {
  fault   = "image"
  summary = "libibverbs, or its provider for this NIC, is not installed."
  next    = "ls /sys/class/infiniband_verbs; ibv_devices # uverbs entries but no device: this cause"
  fix     = "Install libibverbs and its providers (ibverbs-providers on Debian and Ubuntu), in the container too."
}

cause "rdma-userspace-kernel-mismatch" {
  fault   = "image"
  summary = "The RDMA libraries and the kernel's RDMA modules come from releases that do not fit."
  next    = "modinfo mlx5_ib | grep -E '^(filename|version)'; ls -l /usr/lib*/libmlx5.so.* /usr/lib/*/libmlx5.so.* # compare host and container"
  fix     = "Take both from one OFED release, or both from the distribution."
}

cause "rdma-device-not-openable" {
  fault   = "host"
  summary = "An RDMA device is listed, but the job cannot open its device file."
  next    = "ls /sys/class/infiniband; ls -l /dev/infiniband # run it inside the job; each device needs a writable uverbs file"
  fix     = "Pass /dev/infiniband to the container, and allow it in the job's device cgroup."
}

cause "no-rdma-device" {
  fault   = "host"
  summary = "The job sees no RDMA device. That is expected on a machine without one."
  next    = "ls /sys/class/infiniband; lspci | grep -iE 'mellanox|infiniband' # on the bus but not listed: its driver is not loaded"
  fix     = "Use a VM size with RDMA, and load mlx5_ib and ib_uverbs."
}

cause "port-not-active" {
  fault   = "host"
  summary = "The NIC's port is not active."
  next    = "grep . /sys/class/infiniband/*/ports/*/{state,phys_state} # DOWN: no link; INIT: no subnet manager"
  fix     = "Check the cable, the switch and the subnet manager, or choose an active port."
}

cause "wrong-gid-index" {
  fault   = "image"
  summary = "The RoCE GID that was chosen is empty or cannot reach the peer."
  next    = "grep -s . /sys/class/infiniband/*/ports/1/gid_attrs/types/*; env | grep GID_INDEX # choose a RoCE v2 entry with the NIC's address"
  fix     = "Unset NCCL_IB_GID_INDEX (NCCL 2.21 and later chooses), or look the index up on each node."
}

cause "rails-not-routed" {
  fault   = "host"
  summary = "The NICs that were paired cannot reach each other."
  next    = "ip -br address; ip route show table all # if the job runs with NCCL_CROSS_NIC=0: this cause"
  fix     = "Route between the rails, or keep to connected NICs with NCCL_IB_HCA and NCCL_CROSS_NIC=0."
}

cause "link-unstable" {
  fault   = "host"
  summary = "The fabric loses packets, or a link goes down under load."
  next    = "grep . /sys/class/infiniband/*/ports/1/counters/{link_downed,symbol_error,port_rcv_errors} # rising counts: this cause"
  fix     = "Check the cable and the switch port; on RoCE, check flow control."
}

cause "wrong-nic-selected" {
  fault   = "image"
  summary = "The job's settings name a NIC that is absent, or mix InfiniBand and Ethernet NICs."
  next    = "grep . /sys/class/infiniband/*/ports/*/link_layer; env | grep -E 'IB_HCA|HCA_LIST|UCX_NET_DEVICES'"
  fix     = "Name NICs that exist and share one link layer."
}

cause "nccl-conf-wrong-for-vm" {
  fault   = "image"
  summary = "NCCL was given a topology or graph file for another machine."
  next    = "grep -sE 'TOPO|GRAPH' /etc/nccl.conf ~/.nccl.conf; env | grep -E 'NCCL_(TOPO|GRAPH)_FILE'"
  fix     = "Unset NCCL_GRAPH_FILE, and use the NCCL_TOPO_FILE of this VM size or none."
}

cause "bootstrap-network" {
  fault   = "host"
  summary = "The ranks could not set up over TCP, before any RDMA. This is no GPUDirect fault."
  next    = "ip -br address; env | grep -E 'SOCK(ET)?_IFNAME' # every node must reach the others on that interface"
  fix     = "Set NCCL_SOCKET_IFNAME and NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME, open the firewall, and check that no rank died first."
}

cause "nic-firmware-fault" {
  fault   = "host"
  summary = "A NIC's firmware has stopped answering, or reports an internal error."
  next    = "sudo dmesg | grep -E 'mlx5_core.*(health|timeout)'; cat /sys/class/infiniband/*/fw_ver"
  fix     = "Reboot the node and update the NIC's firmware. If it recurs, report the node to its provider."
}
