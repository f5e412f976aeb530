# PyTorch, JAX, TensorFlow, Triton and the packages around them, in their own words.

rule "framework-lacks-gpu" {
  match = [
    "{No CUDA runtime is found|torch.cuda.is_available() is False|Cannot access accelerator device when none is available}",
    "{CUDA is not available|Unable to initialize backend 'cuda'|No supported gpu backend found|0 active drivers ([])}",
    "{Could not find cuda drivers on your machine|Ray does not allocate any GPUs on the driver node|The number of required GPUs exceeds the total}",
    "{No accelerator (CUDA|But your machine only has: []|No available node types can fulfill resource request 'GPU}",
    "{CUDA driver not functional|Failed to get CUDA device count|PLATFORM_NOT_FOUND_KHR|failed to finish discovery before timeout}",
    "RuntimeError: Device string must not be empty",
    "{no platforms that are instances of gpu|CudaSupportError: Error at driver init}",
    "{No platform detected, vLLM is running on|Could not find an active GPU backend|Unable to determine CUDA architecture|cuda driver can't be loaded}",
    "arch_list[-1] += '+PTX' * IndexError",
    "{Current node has no GPU available|No GPU found. A GPU is needed|Get GPU arch from rocminfo failed}",
    "Torch is not able to use GPU",
  ]
  last_resort = true
  relays      = true
  means       = "The framework has no GPU, and does not say why. That is expected on a machine without one."
  possible    = ["gpu-not-visible", "built-without-feature", "container-toolkit-broken", "cuda-newer-than-driver"]
}

rule "framework-lacks-library" {
  match = [
    "Unable to load {cuSPARSE|cuSOLVER|cuFFT|cuBLAS|cuDNN|cuPTI|CUDA}. Is it installed",
    "The {cuSPARSE|cuSOLVER|cuFFT|cuBLAS|cuDNN|cuPTI} library was not found",
    "{Cannot dlopen some GPU libraries|Failed to create CUDAExecutionProvider|CUDA Setup failed despite GPU being available|Failed to import CuPy}",
    "Unable to dynamically load the \"{cublas|cudnn|curand|nvrtc|nccl}",
    "libcu{blas|dart|dnn|fft|sparse} * not found in the system path",
    "{could not find an appropriate CUDA runtime to use|Could not find shared object file for Transformer Engine|no compatible rocm library found}",
    "MKL FATAL ERROR: Cannot load",
  ]
  means    = "The framework could not load one of its GPU libraries. Another copy in LD_LIBRARY_PATH does this too."
  possible = ["library-missing", "library-shadowed", "library-version-wrong"]
}

rule "framework-parts-differ" {
  match = [
    "{xFormers can't load C++/CUDA extensions|Couldn't load custom C++ ops|Multiple libcudart libraries found|myelinVersionMismatch}",
    "{is not compatible with the installed jaxlib version|incompatible with jax version|Unable to use CUDA because of the following issues}",
    "The engine plan file is not compatible with this version of TensorRT",
  ]
  means    = "Two of the framework's parts were built for different releases."
  possible = ["library-version-wrong", "library-shadowed", "library-missing"]
}

rule "toolkit-differs" {
  match = [
    "Installed CUDA version * does not match the version torch was compiled",
    "{Cuda extensions are being compiled with a version|mismatches the version that was used to compile}",
  ]
  means    = "nvcc is from another CUDA than the framework was built with."
  likely   = ["library-version-wrong"]
  possible = ["cuda-toolchain-wrong", "library-shadowed"]
}

rule "framework-lacks-code" {
  match = [
    "but your GPU has capability * (too new)",
    "FATAL: kernel `fmha_ * but was built for sm",
    "{Arch conditional MMA instruction used without targeting|No compiled cutlass_scaled_mm for|No supported CUDA architectures found for major}",
    "{has no device code compatible with|compute capability not in compiled architectures|no rocblas support for gfx target|amdgpu is not supported (supported types}",
    "Kokkos::Cuda::initialize ERROR: {likely mismatch of architecture|running kernels compiled for}",
    "{The engine plan file is generated on an incompatible device|computeCapability not supported|LLVM ERROR: Cannot select: intrinsic %llvm.nvvm}",
    "Attempting to use hipBLASLt on a unsupported architecture",
    "Rebuild this file with -gpu=cc",
    "Assertion error * Unsupported architecture",
    "is not compatible with devices with SM",
    "no compute capabilities remaining after filtering",
    "Incompatible CUDA compute capability",
    "which is of compute capability (CC) * The following list shows",
    "Accelerated SDPA only supports",
  ]
  means    = "This build of the library has no kernel for this GPU."
  possible = ["library-lacks-gpu-code", "library-version-wrong", "known-bug"]
}

rule "framework-compiles-late" {
  match    = ["was not built with CUDA kernel binaries compatible with compute capability"]
  aside    = true
  means    = "TensorFlow has no kernels for this GPU, and has the driver compile them."
  possible = ["library-lacks-gpu-code"]
}

rule "ptxas-newer" {
  match    = ["which is older than the ptxas CUDA version", "Possibly insufficient driver version"]
  aside    = true
  means    = "The framework's CUDA is newer than the driver's, which is often harmless."
  possible = ["cuda-newer-than-driver"]
}

rule "symmetric-memory" {
  match = ["{SymmetricMemory.rendezvous|symm_mem.rendezvous|CUDASymmetricMemory.cu}"]
}

rule "symmetric-memory-refused" {
  match = [
    "CUDA driver error: {invalid argument|operation not permitted|unknown error|the operation cannot be performed in the present state}",
    "SymmetricMemory: fail to export multicast handle",
  ]
  with     = ["symmetric-memory"]
  means    = "PyTorch could not map or multicast memory across the GPUs."
  possible = ["nvlink-fabric-stale", "imex-channel-missing", "known-bug"]
}

rule "triton-compile-failed" {
  match       = ["{Internal Triton PTX codegen error|RuntimeError: PassManager::run failed}"]
  last_resort = true
  means       = "Triton could not compile a kernel for this GPU. A mistake in the kernel does this too."
  possible    = ["known-bug", "library-version-wrong", "library-lacks-gpu-code"]
}

rule "tensor-map-refused" {
  match    = ["Failed to initialize the TMA descriptor {999|801}"]
  means    = "The driver could not describe a tensor for the GPU's copy unit, as when the kernel was built for a newer CUDA."
  possible = ["cuda-newer-than-driver", "known-bug", "library-lacks-gpu-code"]
}
