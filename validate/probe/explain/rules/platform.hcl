# What kind of machine and job a log is from. These move the causes that other rules name, and name none.

rule "amd-gpu" {
  match = [
    "RCCL version",
    "librccl.so",
    "AMD Instinct",
    "Instinct MI",
    "OSU MPI-ROCM",
    "/opt/rocm/lib",
    "/opt/rocm-5",
    "/opt/rocm-6",
    "/opt/rocm-7",
    "hipify/src",
    "Using ROCm Device",
    "rocm_{copy|ipc}_md.c",
    "{+rocm5|+rocm6|+rocm7|gfx90a|gfx942|gfx950|MI250X|MI300X|MI325X|MI355X}",
  ]
  favours = ["amdgpu-unsuited-to-rocm", "rocm-no-peer-path"]
  against = ["fabric-manager-not-running", "fabric-manager-version-mismatch", "nvlink-fabric-stale", "imex-channel-missing", "cuda-newer-than-driver", "wrong-libcuda-first", "peermem-not-loaded", "driver-library-mismatch", "open-kernel-module-required"]
}

rule "geforce" {
  match   = ["{NVIDIA GeForce|GeForce RTX|GeForce GTX|NVIDIA TITAN|TITAN RTX|NVIDIA GB10}"]
  favours = ["gpu-lacks-p2p", "gpu-lacks-gpudirect"]
  against = ["fabric-manager-not-running", "fabric-manager-version-mismatch", "nvlink-fabric-stale", "imex-channel-missing", "vgpu-restricted", "mig-misconfigured"]
}

rule "virtual-machine" {
  match = [
    "Hypervisor detected:",
    "Booting paravirtualized kernel on {KVM|Xen|VMware|Hyper-V}",
    "{Detected virtualization|Virtualization:|Hypervisor vendor:} {kvm|qemu|microsoft|vmware|xen|amazon|google}",
    "Virtualization Mode : Pass-Through",
    "ConnectX * Virtual Function",
  ]
  favours = ["vm-p2p-blocked", "bar-unassigned", "vgpu-restricted", "nccl-conf-wrong-for-vm", "pcie-atomics-missing"]
}

rule "one-node" {
  match   = ["nNodes 1 localRanks"]
  favours = ["shm-too-small"]
  against = ["rails-not-routed", "wrong-gid-index", "efa-traffic-blocked", "versions-differ"]
}

rule "on-infiniband" {
  match   = ["retry count exceeded on * /IB (synd", "NET/IB : Using [0] * /IB{ [RO|/SHARP|; OOB| [1]}"]
  against = ["wrong-gid-index"]
}

rule "in-container" {
  match   = ["{/var/lib/kubelet|kubectl logs|kubectl exec|docker run|docker exec|sgl-workspace|vllm-workspace|svc.cluster.local|CrashLoopBackOff}"]
  favours = ["shm-too-small", "gpu-not-visible", "container-toolkit-broken", "rdma-device-not-openable", "verbs-provider-missing", "wrong-libcuda-first"]
}

rule "on-efa" {
  match   = ["{Selected Provider is efa|FI_PROVIDER=efa|nic=rdmap|prov/efa/|/opt/amazon/efa}"]
  favours = ["efa-traffic-blocked", "efa-registration-limit", "libfabric-no-provider", "nic-not-mlx5"]
  against = ["wrong-gid-index", "acs-enabled"]
}

rule "multi-node-nvlink" {
  match   = ["{GB200|GB300|NVL72|MNNVL 1 cliqueId}"]
  favours = ["imex-channel-missing", "nvlink-fabric-stale", "gpu-memory-offline"]
  against = ["gpu-lacks-p2p"]
}

rule "blackwell" {
  match   = ["{NVIDIA B200|NVIDIA B300|HGX B200|RTX 5090|RTX 5080|RTX 5070|RTX PRO 6000|sm_100|sm_103|sm_120|sm_121|Detected NVL5+}"]
  favours = ["open-kernel-module-required", "library-lacks-gpu-code", "ib-umad-not-loaded"]
}

rule "before-turing" {
  match   = ["Tesla {V100|P100|P40|P4|K80|M60|M40}", "GeForce GTX {10|9|7}"]
  favours = ["driver-lacks-gpu-support", "library-lacks-gpu-code", "gpu-lacks-dma-buf"]
  against = ["open-kernel-module-required", "gsp-firmware-missing"]
}

rule "compat-in-path" {
  match = [
    "{/usr/local/cuda|cuda-12|cuda-13} * compat/lib{cuda|.real}",
    "/usr/local/cuda/{compat|lib64/stubs}",
  ]
  favours = ["wrong-libcuda-first"]
}

rule "secure-boot-on" {
  match   = ["{SecureBoot enabled|Secure boot enabled|Kernel is locked down from}"]
  favours = ["secure-boot-rejects-module"]
}

rule "library-copies-mixed" {
  match = [
    "{/usr/local/cuda|/usr/lib/x86_64-linux-gnu/libcu} * undefined symbol",
    "{undefined symbol: __nvJitLink|CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH|LD_LIBRARY_PATH contains incompatible version}",
  ]
  favours = ["library-shadowed"]
}
