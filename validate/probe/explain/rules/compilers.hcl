# The host's compilers and headers, where GPU code is compiled at run time.

rule "host-compiler-too-old" {
  match = [
    "{stdatomic.h: No such file|loop initial declarations are only allowed in C99 mode|Error: no such instruction:}",
    "error: unrecognized command line option '-std=",
  ]
  last_resort = true
  means       = "The compiler or the assembler is older than the code needs."
  possible    = ["cuda-toolchain-wrong"]
}

rule "host-compiler-absent" {
  match = [
    "{sh: 1:|/bin/sh:|/bin/sh: line 1:|make:} {gcc|g++|c++|cc}: {not found|command not found|No such file}",
    "{sh: 1:|/bin/sh: line 1:} {gcc-|x86_64-linux-gnu-gcc} * not found",
    "error: command '{gcc|g++}' failed: No such file",
  ]
  last_resort = true
  means       = "A build found no compiler of the name that it wants."
  possible    = ["cuda-toolchain-wrong", "module-toolchain-wrong"]
}

rule "kernel-flag-unknown" {
  match       = ["unrecognized command-line option '-{ftrivial-auto-var-init|fmin-function-alignment|mharden-sls}"]
  last_resort = true
  means       = "The compiler is older than the one that built the kernel."
  possible    = ["module-toolchain-wrong"]
}

rule "header-missing" {
  match = [
    "fatal error: {cuda|cublas|cudnn|cufft|cufile|curand|cusolver|cusparse|cupti|cub/|cute/|cutlass/|crt/|thrust/} * {No such file|file not found}",
    "fatal error: {nv/target|nvml.h|nvtx3/|nvToolsExt.h|NvInfer.h|hip/|hipblas|rocblas|rocm|numa.h|libaio.h|pybind11/|ucp/api|rdma/|infiniband/} * {or directory|not found}",
  ]
  last_resort = true
  means       = "A compiler did not find the header of a GPU or network library."
  possible    = ["cuda-toolchain-wrong", "library-missing", "library-version-wrong"]
}

rule "headers-link-dangling" {
  match       = ["/lib/modules/ * /build: No such file or directory. Stop"]
  last_resort = true
  means       = "This kernel's headers are not installed."
  possible    = ["modules-missing-for-kernel"]
}

rule "cmake-failed" {
  match = ["CMake Error"]
}

rule "cmake-lacks-package" {
  match = [
    "Could NOT find {CUDA|CUDNN|NCCL} (missing",
    "configuration file provided by \"{hip|rocm|rocblas|rccl|miopen}",
  ]
  with        = ["cmake-failed"]
  last_resort = true
  means       = "CMake did not find a GPU library."
  possible    = ["cuda-toolchain-wrong", "library-missing", "library-version-wrong"]
}
