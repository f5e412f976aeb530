# Messages that look like a fault of the node and are not. Each becomes a note.

rule "out-of-memory" {
  match = [
    "CUDA {|error: |failure |failure 2 }out of memory",
    "HIP {|error: |failure }out of memory",
    "{CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|torch.OutOfMemoryError}",
    "{Out of memory: Killed process|oom-kill event|oom_kill event}",
    "{hipErrorOutOfMemory|CUBLAS_STATUS_ALLOC_FAILED|No available memory for the cache blocks}",
    "nvshmem malloc failed (hint: check if total allocation",
    "{non-zero status: 2 cuMemCreate|RESOURCE_EXHAUSTED: Out of memory|cudaMalloc failed: out of memory|OOMKilled}",
  ]
  explains = true
  means    = "The job ran out of memory. Errors on other ranks usually follow from that."
}

rule "kernel-bug" {
  match = [
    "an illegal memory access was encountered",
    "device-side assert triggered",
    "CUDA error: misaligned address",
    "{Memory access fault by GPU node|HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION}",
  ]
  unless   = ["protection-error"]
  explains = true
  means    = "A GPU kernel did something illegal, which is usually the application's bug. Try compute-sanitizer."
}

rule "nccl-misuse" {
  match = [
    "Duplicate GPU detected",
    "Multiple Ranks are using the same GPU",
    "collective mismatch error",
    "mismatch in rank count from procs",
    "ranks has already checked in",
    "Detected mismatch between collectives on ranks",
    "Invalid rank requested :",
    "Bootstrap Root : mismatch in info from procs",
    "invalid root * (root should be in the",
    "mismatchs with NCCL device",
    "DDP expects same model across all ranks",
    "{CUDA error|HIP error|cuda runtime error (10)|cuda runtime error (101)|Cuda failure|Cuda failure 101}: invalid device ordinal",
    "Trying to {send|recv} to self without a matching",
    "mixing different streams within a group call",
    "NVSHMEM requires the same number of PEs on all nodes",
    "CUDA driver error: invalid device ordinal",
    "message truncated : receiving * bytes instead of",
    "{ncclCommGetUniqueId should not be called|argument not initialized via NCCL_}",
  ]
  explains = true
  means    = "The application or its launcher gave NCCL inconsistent ranks, devices or sizes."
}

rule "peer-exited" {
  match = ["Connection closed by remote peer", "remote process exited or there was a network error"]
  aside = true
  means = "Another rank went away. The cause is in the log of the rank that failed first."
}

rule "collective-timeout" {
  match = ["Watchdog caught collective operation timeout"]
  aside = true
  means = "A collective timed out, most often because a rank died, stalled or called another collective."
}

rule "ucx-host-buffer" {
  match  = ["ERROR failed to register address * {(host) length|mem_type bit 0x1 length}"]
  unless = ["memlock-error", "memlock-warning"]
  means  = "The buffer that UCX could not register is host memory, so GPUDirect is not involved. It may be read-only or freed."
}

rule "peermem-invalid-context" {
  match = ["ERROR detected invalid context, skipping further processing"]
  aside = true
  means = "nvidia-peermem prints this when GPU memory is freed during deregistration. By itself it is harmless."
}

rule "module-taints-kernel" {
  match = ["module verification failed: signature and/or required key missing"]
  aside = true
  means = "The module is unsigned, and the kernel loaded it all the same."
}

rule "no-nvswitch" {
  match = ["NVSwitch driver failed with error * Nothing to do"]
  means = "The fabric manager found no NVSwitch. A machine without one does not need it."
}

rule "deepep-timeout" {
  match = [
    "DeepEP error: CPU recv timeout",
    "DeepEP {NVLink barrier|notify} timeout",
    "DeepEP timeout for",
    "DeepEP {dispatch|combine} {NVL receiver|NVL sender|forwarder timeout (NVL|forwarder (NVL}",
  ]
  means = "A DeepEP rank waited in vain for another. The cause is in the log of the rank that stopped first."
}

rule "openib-unused" {
  match = [
    "infiniband ports on a device are not used by default",
    "No preset parameters were found for the device that Open MPI",
    "No OpenFabrics connection schemes reported that they were able",
    "There was an error initializing an OpenFabrics device",
  ]
  aside = true
  means = "Open MPI's old openib transport stood aside, which is harmless where UCX serves. `--mca btl ^openib` silences it."
}

rule "nccl-invalid-usage" {
  match = [
    "ncclInvalidUsage: This usually reflects",
    "NCCL error: invalid usage",
    "invalid usage (run with NCCL_DEBUG",
  ]
  means = "NCCL refused a call, most often because two ranks chose one GPU. NCCL_DEBUG=WARN says why."
}

rule "rank-killed" {
  match    = ["failed (exitcode: -9)", "exited on signal 9 (Killed)", "terminated with signal SIGKILL"]
  explains = true
  means    = "A rank was killed, most often for want of the node's memory. dmesg shows whether it was."
}

rule "port-taken" {
  match    = ["server socket has failed to * {Address already in use|EADDRINUSE}"]
  explains = true
  means    = "Another process has the job's port. End it, or give this job another."
  possible = ["port-in-use", "bootstrap-network"]
}

rule "cuda-forked" {
  match = ["Cannot re-initialize CUDA in forked subprocess"]
  means = "The program forked after it had started CUDA. Have it spawn its workers."
}

rule "mpi-as-root" {
  match = ["has detected an attempt to run as root"]
  means = "Open MPI runs as root only with --allow-run-as-root."
}

rule "ibstat-stopped" {
  match = ["stat of IB device * failed"]
  means = "ibstat stops at the first device that it cannot read, which may be one that no job uses. Name another to see that."
}

rule "cuda-misuse" {
  match = [
    "{invalid configuration argument|too many resources requested for launch|out of resource: shared memory}",
    "{operation not permitted when stream is capturing|due to a previous error during capture}",
    "{CUDA error|CUDA failure|cuda failed with}: driver shutting down",
    "too many blocks in cooperative launch",
    "{invalid pitch argument|invalid copy direction for memcpy|peer access is already enabled|requested memory range is already mapped}",
  ]
  means = "The program made a call that CUDA does not allow, or not on this GPU."
}

rule "perftest-own-buffer" {
  match = ["Unable to create the resources needed by comm struct"]
  means = "perftest failed on the small buffer in host memory that it uses for rdma_cm, so GPUDirect is not involved."
}
