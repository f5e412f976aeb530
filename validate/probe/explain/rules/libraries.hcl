# The loader, on the libraries that an image provides.

rule "library-not-found" {
  match = [
    "ImportError: lib{nccl|rccl|nvshmem_host|ucp|ucs|gdrapi}.so * cannot open shared object file",
    "error while loading shared libraries: lib{nccl|rccl|nvshmem_host|ucp|ucs|gdrapi}.so",
  ]
  means  = "The program needs a library that the loader cannot find."
  likely = ["library-missing"]
}

rule "library-other-version" {
  match = [
    "undefined symbol: {nccl|nvshmem}",
    "Mismatched NCCL version detected",
    "NVSHMEM device library version does not match",
  ]
  means  = "The library that was loaded is not the version that the program, or another rank, has."
  likely = ["library-version-wrong"]
}
