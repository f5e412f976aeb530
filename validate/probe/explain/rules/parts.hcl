# Errors that no other rule knows, by the source file or the call that printed them.

rule "nccl-in-topology" {
  match       = ["graph/{topo|xml|search|paths|connect|rings|tuning} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed while it read the machine's topology or laid out its paths."
  possible    = ["known-bug", "nccl-conf-wrong-for-vm", "pci-sysfs-missing", "wrong-nic-selected"]
}

rule "nccl-in-sockets" {
  match       = ["{misc/socket.cc|include/socket.h|bootstrap.cc|transport/net_socket} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed on a TCP connection between ranks."
  possible    = ["bootstrap-network", "known-bug", "versions-differ"]
}

rule "nccl-in-shm" {
  match       = ["{misc/shmutils.cc|include/shm.h|transport/shm.cc} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed on the memory that ranks on one node share."
  possible    = ["shm-too-small", "known-bug", "shm-removed"]
}

rule "nccl-in-nvlink" {
  match       = ["{transport/nvls.cc|mnnvl.cc} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed while it set up the NVLink fabric."
  possible    = ["nvlink-fabric-stale", "known-bug", "imex-channel-missing"]
}

rule "nccl-in-p2p" {
  match       = ["transport/p2p.cc * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed while it joined two GPUs of one node."
  possible    = ["known-bug", "gpu-lacks-p2p", "gpu-binding-blocks-ipc"]
}

rule "nccl-in-driver-calls" {
  match       = ["misc/{cudawrap|strongstream|rocmwrap} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL lacks something of the GPU's driver."
  possible    = ["cuda-newer-than-driver", "library-version-wrong", "wrong-libcuda-first"]
}

rule "nccl-in-plugins" {
  match       = ["plugin/{net|tuner|plugin_open} * NCCL WARN"]
  first_error = ["NCCL"]
  means       = "NCCL failed while it loaded a plugin."
  possible    = ["net-plugin-unsuited", "net-plugin-missing", "library-version-wrong"]
}

# A completion's status says more than its source file, and transfers.hcl has those that point to a cause.
rule "nccl-completion" {
  match = ["NET/IB : Got completion"]
}

rule "nccl-in-verbs" {
  match = [
    "{misc/ibvwrap|transport/net_ib|ib_plugin.c|p2p_plugin.c} * NCCL WARN",
    "Call to ibv_ * failed with error",
  ]
  unless      = ["nccl-completion"]
  first_error = ["RDMA verbs", "NCCL"]
  means       = "NCCL failed on an RDMA device. Try NCCL_IB_HCA with one NIC at a time."
  possible    = ["known-bug", "wrong-nic-selected", "rdma-userspace-kernel-mismatch"]
}

rule "ucx-in-verbs" {
  match       = ["{ib_device|ib_md.c|ib_iface|ib_verbs|ib_mlx5|rc_iface|rc_ep.c|rc_verbs|rc_mlx5|dc_mlx5|ud_iface|ud_verbs|ud_mlx5} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX failed on an RDMA device."
  possible    = ["known-bug", "unusable-transport-chosen", "rdma-userspace-kernel-mismatch", "nic-firmware-unsuitable"]
}

rule "ucx-in-shm" {
  match       = ["{mm_posix|mm_sysv|mm_xpmem|mm_iface|mm_ep.c|cma_ep|knem_ep|knem_md} * UCX ERROR"]
  unless      = ["gpu-pointer-read-by-cpu"]
  first_error = ["UCX"]
  means       = "UCX failed between ranks on one node."
  possible    = ["ptrace-denied", "known-bug", "shm-too-small"]
}

rule "ucx-in-tcp" {
  match       = ["{tcp_ep|tcp_cm|tcp_iface|tcp_sockcm|tcp_listener|sock.c} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX failed on a TCP connection. A rank that has died does this too."
  possible    = ["unusable-transport-chosen", "bootstrap-network", "known-bug"]
}

rule "ucx-in-rdmacm" {
  match       = ["rdmacm_{cm|listener|iface|ep} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX failed in the connection manager, which needs an IP address on the RDMA device."
  possible    = ["wrong-nic-selected", "known-bug", "wrong-gid-index"]
}

rule "ucx-in-wireup" {
  match       = ["{wireup|select.c|address.c|ucp_rkey|proto_select} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX's two ends could not agree on how to reach each other."
  possible    = ["known-bug", "wrong-nic-selected", "versions-differ"]
}

rule "ucx-in-settings" {
  match       = ["{parser.c|ucp_context.c} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX could not start with these settings and devices."
  possible    = ["library-setting-wrong", "wrong-nic-selected", "library-version-wrong"]
}

rule "ucx-in-memory" {
  match       = ["{rcache.c|mpool.c|ucp_mm.c|uct_mem.c} * UCX ERROR"]
  first_error = ["UCX"]
  means       = "UCX could not allocate or register memory."
  possible    = ["memlock-too-low", "known-bug", "shm-too-small"]
}

rule "nvshmem-in-ibgda" {
  match       = ["{ibgda|ibdevx}.cpp * {non-zero status|NULL value}"]
  first_error = ["NVSHMEM"]
  means       = "NVSHMEM failed while it gave the GPU the NIC's queues."
  possible    = ["known-bug", "ibgda-driver-options-missing", "wrong-nic-selected", "rdma-userspace-kernel-mismatch"]
}

rule "nvshmem-in-verbs" {
  match       = ["{ibrc|transport_ib_common}.cpp * {non-zero status|NULL value}"]
  first_error = ["NVSHMEM"]
  means       = "NVSHMEM failed on an RDMA device."
  possible    = ["wrong-nic-selected", "wrong-gid-index", "known-bug", "peermem-not-loaded"]
}

rule "nvshmem-in-libfabric" {
  match       = ["libfabric.cpp * {non-zero status|NULL value}"]
  first_error = ["NVSHMEM", "libfabric"]
  means       = "NVSHMEM failed in its transport for libfabric."
  possible    = ["libfabric-no-provider", "known-bug", "gdrdrv-not-loaded"]
}

rule "nvshmem-in-heap" {
  match       = ["{mem_heap|mem_transport|p2p/p2p}.cpp * {non-zero status|NULL value}"]
  first_error = ["NVSHMEM"]
  means       = "NVSHMEM could not map its heap, or a peer's."
  possible    = ["known-bug", "imex-channel-missing", "gpu-binding-blocks-ipc"]
}

rule "nvshmem-in-bootstrap" {
  match       = ["bootstrap{|_uid|_pmi|_pmix|_mpi|_loader}.c * {non-zero status|NULL value}"]
  first_error = ["NVSHMEM"]
  means       = "NVSHMEM's ranks failed while they were finding each other."
  possible    = ["bootstrap-network", "mpi-launcher-mismatch", "library-version-wrong"]
}

rule "gloo-failed" {
  match    = ["enforce fail at * gloo/transport/tcp/{device|listener|socket|address}"]
  family   = true
  means    = "Gloo could not set up its sockets. GLOO_SOCKET_IFNAME chooses their interface."
  possible = ["bootstrap-network", "hostname-unresolved", "known-bug"]
}

rule "ucc-failed" {
  match    = ["TL_{SHM|UCP|CUDA|MLX5|SHARP|NCCL} ERROR"]
  family   = true
  means    = "One of UCC's transports failed. `--mca coll_ucc_enable 0` does without UCC."
  possible = ["known-bug", "unusable-transport-chosen", "library-version-wrong"]
}

rule "mooncake-in-verbs" {
  match    = ["{rdma_context|rdma_endpoint|rdma_transport}.cpp: * {Failed to|Unable to|Cannot}"]
  family   = true
  means    = "Mooncake failed on an RDMA device."
  possible = ["wrong-nic-selected", "known-bug", "rdma-device-not-openable"]
}
