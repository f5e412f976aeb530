# A communication library's own checks. A program's bad buffer can trip one too, so each is a last resort.

rule "ucx-check-failed" {
  match = [
    "{ucp_worker|ucp_ep|ucp_request|ucp_context|ucp_mm|ucp_rkey|wireup|wireup_ep|wireup_cm|proto_common|proto_select|proto_rndv|rcache|memtype_cache|pgtable|mpool|arbiter|callbackq}.{c|h|inl}: * {Assertion|Fatal:}",
    "{rc_iface|rc_ep.c|rc_mlx5|dc_mlx5|ud_ep.c|ud_iface|ud_verbs|ib_iface|ib_md.c|ib_mlx5|tcp_ep|tcp_cm|mm_ep.c|mm_iface|cuda_copy|cuda_ipc|rocm_ipc|rocm_copy} * Assertion",
    "status == UCS_OK' failed",
    "failed to unpack address, {invalid bandwidth|resource}",
    "{too many ep configurations|too many rkey configurations|exceeds max bcopy size}",
  ]
  unless      = ["ucx-backtrace"]
  last_resort = true
  means       = "One of UCX's own checks failed."
  possible    = ["known-bug", "ucx-too-old", "versions-differ"]
}

rule "nccl-check-failed" {
  match = [
    "WARN {Proxy append|Could not find pool of op|List loop at element|Inactive op has next set|Mismatched response size for opId|Couldn't find opId}",
    "{P2p schedule creation has bugs|corrupted comm object detected|Unexpected connections are not empty|doesn't match any expected response}",
    "{dynamic smem|ncclMaxSharedMem} * exceeds device/fn maxSharedMem",
    "{socketTryAccept|Call to accept|Call to recv|Call to close} * Bad file descriptor",
    "ibv_post_{send|recv}() failed with error",
  ]
  last_resort = true
  means       = "One of NCCL's own checks failed."
  possible    = ["known-bug", "library-version-wrong", "versions-differ"]
}

rule "mpi-check-failed" {
  match = [
    "{PMIX|OPAL|PRTE}_OBJ_MAGIC_ID ==",
    "{opal_thread|opal_list|opal_obj|opal_datatype|opal_convertor|ompi_comm|ompi_request|ompi_coll|pmix_list|pmix_pointer|mca_pml|mca_btl|mca_coll|mca_osc|MPIDI_} * Assertion",
    "{efa_rdm_|vrb_alloc|tcpx_cq|ofi_buf|psmx2|psmx3} * Assertion",
  ]
  last_resort = true
  means       = "One of MPI's or libfabric's own checks failed."
  possible    = ["known-bug", "library-version-wrong"]
}

rule "mooncake-lost-segment" {
  match = [
    "{Local segment descriptor not found|Failed to get segment descriptor for segment|Failed to retrieve segment descriptor|Failed to open segment}",
    "{Worker: Cannot make connection for endpoint|received packet mismatch}",
  ]
  last_resort = true
  means       = "Mooncake could not learn a peer's buffers or connect to them. A peer that has died does this too."
  possible    = ["known-bug", "bootstrap-network", "wrong-nic-selected"]
}

rule "nic-command-refused" {
  match = [
    "{CREATE|MODIFY|ALLOC|DESTROY|DEALLOC|INIT2RTR|RST2INIT|RTR2RTS}_{QP|CQ|DCT|MKEY|SQ|PD|UAR|TIS|UMEM|GENERAL_OBJECT} * failed, status bad",
    "SET_ROCE_ADDRESS * failed, status bad",
    "Create QP type * failed",
  ]
  last_resort = true
  means       = "The NIC's firmware refused a command of the driver's."
  possible    = ["known-bug", "nic-firmware-unsuitable", "rdma-userspace-kernel-mismatch"]
}

rule "nccl-test-crashed" {
  match    = ["Test CUDA failure * an illegal memory access"]
  means    = "NCCL's own test did something illegal on the GPU, so no application is to blame."
  possible = ["known-bug", "gpu-lacks-p2p", "iommu-translation-on", "gpu-hardware-fault"]
}

rule "nccl-too-old-for-blackwell" {
  match    = ["NCCL version 2.{25|26}"]
  with     = ["kernel-bug", "blackwell", "geforce"]
  means    = "A kernel failed on a GeForce of the Blackwell generation under one of the first NCCLs for it, which had such bugs."
  possible = ["known-bug"]
}
