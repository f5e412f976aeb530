# Python packages with GPU code that are absent, of releases that do not fit, or not for this GPU.

rule "raised" {
  match = ["{Runtime|Value|Assertion|NotImplemented|Import|Inductor|Compilation}Error:"]
}

rule "python-part-missing" {
  match = [
    "Error: No module named '{deep_ep|deep_gemm|nixl|flash_attn|flashinfer|sgl_kernel|mooncake|pplx_kernels|transformer_engine|cupy|triton|pynvml|nvidia|cuda|aiter|mpi4py|vllm._}",
    "{DeepEP is not installed|Error: NIXL is not available|Could not load any common_ops library|Can not import sgl_kernel}",
    "{Cannot find a working triton installation|name 'amdsmi' is not defined}",
    "{FlashAttention2 has been toggled on, but it cannot|No module named 'fused_layer_norm_cuda}",
    "Error: No module named '{xformers|amdsmi|tensorrt|cutlass|tvm_ffi|flash_mla|bitsandbytes|apex|torch._C}",
    "{Could not load libtorchcodec|Failed to load PyTorch C extensions|Found empty `transformer-engine` meta package}",
    "{nvidia-ml-py does not seem to be installed|cuDNN frontend Python package not found|libamd_smi.so could not be loaded}",
    "with minimum required version * is not installed",
    "{CUDA|ROCm} binary not found",
    "is not loaded in the current process",
  ]
  last_resort = true
  means       = "A Python package with GPU code is absent, or its compiled part did not load."
  possible    = ["library-missing", "library-version-wrong", "built-without-feature"]
}

rule "python-parts-differ" {
  match = [
    "Error: cannot import name * from '{torch|triton|flashinfer|flash_attn|sgl_kernel|deep_ep|nixl|cuda|cutlass|pynvml}",
    "Error: module '{torch|triton|flashinfer|deep_ep|deep_gemm|cuda|cutlass|pynvml} * has no attribute",
    "Error: '_OpNamespace' * has no attribute",
    "Error: cannot import name * from '{xformers|transformer_engine|deep_gemm|aiter|amdsmi|bitsandbytes|cupy|nvidia|jax|tvm_ffi}",
    "Error: module '{xformers|transformer_engine|flash_attn|sgl_kernel|aiter|amdsmi|nixl|cudnn|tvm_ffi} * has no attribute",
    "partially initialized module '{torch|triton} * has no attribute",
    "RuntimeError: {_C|_moe_C|_vllm|sgl_kernel|flash_attn}:: * expected at most",
    "{fwd|bwd}(): incompatible function arguments",
    "{Only a single TORCH_LIBRARY can be used|Error: Numpy is not available|ValueError: numpy.dtype size changed}",
    "{CompiledKernel|KernelMetadata}' {object |}has no attribute",
  ]
  last_resort = true
  means       = "One GPU package uses a name that the installed release of another lacks."
  possible    = ["library-version-wrong", "built-without-feature", "library-missing"]
}

rule "gpu-too-old-for-job" {
  match = [
    "is not supported for the current GPU. Minimum capability",
    "{too old to be supported by the triton GPU compiler|FlashAttention only supports Ampere GPUs or newer|requires GPUs with sm75 or higher}",
    "but your GPU has capability * (too old)",
    "Device compute capability * is less than the minimum supported",
    "{requires .target sm_|is not supported by this TensorRT release|does not support compute capability}",
    "cutlassF: no kernel found to launch",
  ]
  means    = "The job asks for a kernel that needs a later generation of GPU."
  possible = ["gpu-lacks-feature", "library-lacks-gpu-code", "library-version-wrong"]
}

rule "package-too-old" {
  match = [
    "which is less than the minimum required version",
    "{version mismatch! DeepSpeed ops were compiled|Installed triton version too old|Python version mismatch: module was compiled}",
  ]
  means    = "A package checked the release of another, and refused it."
  possible = ["library-version-wrong", "library-shadowed"]
}

rule "release-required" {
  match = [
    "requires {flashinfer >= 0|torch >= 2|PyTorch >= 2|PyTorch version|triton >= 3|flash-attn (>=|NCCL >= 2|cuDNN >= 9|cuDNN version|CuTe DSL >=}",
    "was compiled using NumPy 1.x cannot be run",
  ]
  with        = ["raised"]
  last_resort = true
  means       = "The program asks for another release of a package."
  possible    = ["library-version-wrong", "library-missing"]
}

rule "cuda-release-required" {
  match       = ["{requires|is only supported on|not implemented for} CUDA {>= |}{11|12|13}"]
  with        = ["raised"]
  last_resort = true
  means       = "The program asks for a later CUDA than its toolkit, its wheels or the driver have."
  possible    = ["cuda-toolchain-wrong", "library-version-wrong", "cuda-newer-than-driver"]
}

rule "number-format-unsupported" {
  match = [
    "{fp8e4nv|fp8e4b8} not supported in this architecture",
    "{fp8e4nv data type is not supported on CUDA arch|f8e4m3nv is only supported on compute capability|or higher required for FP8 execution}",
    "{Bfloat16|_scaled_mm} is only supported on {GPUs|CUDA devices} with compute capability",
  ]
  means    = "The job asks for a number format that this GPU does not have."
  possible = ["gpu-lacks-feature", "library-lacks-gpu-code", "library-version-wrong"]
}

rule "generation-required" {
  match = [
    "{requires|requires an|requires a|needs|only supports|only supported on} {SM75|SM80|SM89|SM90|SM100|SM120|Ampere|Hopper|Blackwell}",
    "{requires|requires CUDA|require a GPU with|supported on GPUs with} compute capability",
    "{not supported|unsupported} on {SM75|SM80|SM86|SM89|SM90|SM100|SM103|SM120|SM121|gfx|this GPU}",
    "{Unsupported compute capability|does not support sm_|does not support bfloat16|does not support bf16}",
    "compute capability not supported",
  ]
  with        = ["raised"]
  last_resort = true
  means       = "The kernel that was chosen is for another generation of GPU."
  possible    = ["gpu-lacks-feature", "library-lacks-gpu-code", "known-bug"]
}

rule "cutlass-failed" {
  match       = ["cutlass error: Error Internal", "Invalid status * cutlass_gemm_caller"]
  last_resort = true
  means       = "A CUTLASS kernel did not start, as when it was built for a neighbouring architecture."
  possible    = ["library-lacks-gpu-code", "known-bug", "cuda-newer-than-driver"]
}

rule "openmp-twice" {
  match    = ["OMP: Error #15: Initializing lib"]
  means    = "Two packages each brought their own OpenMP runtime."
  possible = ["library-shadowed", "library-version-wrong"]
}

rule "wheel-foreign" {
  match    = ["whl is not a supported wheel on this platform"]
  means    = "The wheel is for another Python, CPU or glibc."
  possible = ["library-version-wrong", "cpu-architecture-wrong", "glibc-too-old"]
}

rule "gpu-variables-differ" {
  match    = ["{Please use HIP_VISIBLE_DEVICES instead of ROCR_VISIBLE_DEVICES|HIP_VISIBLE_DEVICES contains more devices than ROCR}"]
  means    = "The scheduler and the program choose the GPUs through different variables."
  possible = ["gpu-not-visible", "known-bug"]
}

rule "no-gpu-in-words" {
  match       = ["Error: No {GPU|GPUs|NVIDIA GPU|CUDA GPU|CUDA device|CUDA devices} {found|detected|available}"]
  last_resort = true
  relays      = true
  means       = "The program found no GPU, and does not say why."
  possible    = ["gpu-not-visible", "container-toolkit-broken", "built-without-feature"]
}

rule "nvml-index-wrong" {
  match       = ["NVMLError_InvalidArgument"]
  last_resort = true
  means       = "NVML was asked about a GPU or a link that it does not have, as when CUDA_VISIBLE_DEVICES has the host's numbers in a container."
  possible    = ["gpu-not-visible", "known-bug", "mig-lacks-feature"]
}

rule "sleep-mode-failed" {
  match       = ["invalid argument at * cumem_allocator.cpp"]
  last_resort = true
  means       = "The allocator of vLLM's sleep mode failed. A GPU whose memory is full does this too."
  possible    = ["known-bug"]
}

rule "releases-unresolvable" {
  match       = ["because these package versions have conflicting dependencies"]
  last_resort = true
  means       = "pip found no releases of these packages that fit together."
  possible    = ["library-version-wrong", "packages-conflict"]
}

rule "provider-not-built" {
  match    = ["{CUDA|Tensorrt|ROCM}ExecutionProvider' is not in available provider names"]
  aside    = true
  degraded = true
  means    = "This ONNX Runtime is the build for CPUs, and goes on without the GPU."
  possible = ["built-without-feature", "library-shadowed"]
}

rule "multicast-unavailable" {
  match    = ["{Device does not support multicasting|Multicast pointer is null after rendezvous|does not support comm+GEMM overlap with CUDA Multicast}"]
  with     = ["raised"]
  means    = "The program needs NVLink multicast, which takes an NVSwitch, its fabric manager and a recent driver."
  possible = ["gpu-lacks-feature", "fabric-manager-not-running", "cuda-newer-than-driver"]
}
