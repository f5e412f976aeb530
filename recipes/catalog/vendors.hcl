# The vendors' repositories. Their keys are named by place, and the first lock records them.

repository "nvidia-cuda" {
  type     = os.packaging
  url      = "https://developer.download.nvidia.com/compute/cuda/repos"
  folder   = "${os.packaging == "dnf" ? "rhel" : os.distribution}${replace(os.version, ".", "")}/${arch.nvidia}"
  suites   = os.packaging == "apt" ? ["./"] : []
  key_path = "${os.packaging == "dnf" ? "rhel" : os.distribution}${replace(os.version, ".", "")}/${arch.nvidia}/${os.packaging == "dnf" ? "D42D0685" : os.name == "debian-13" ? "8793F200" : "3bf863cc"}.pub"
  exclude = (os.distribution == "debian"
    # The driver, DKMS and NCCL are Debian's own, and NVIDIA's have the same names.
    ? ["mft*", "kernel-mft*", "dkms", "nvidia-*", "libnvidia-*", "firmware-nvidia-*", "libcuda1", "libnccl*", "glx-*", "update-glx"]
    # The firmware tools would clash with OFED's.
    : ["mft*", "kernel-mft*"]
  )
  module_hotfixes = os.packaging == "dnf"
}

repository "nvidia-container" {
  type      = os.packaging
  url       = "https://nvidia.github.io/libnvidia-container"
  folder    = os.packaging == "apt" ? "stable/deb/${os.arch}" : "stable/rpm/${arch.rpm}"
  suites    = os.packaging == "apt" ? ["./"] : []
  key_path  = "gpgkey"
  exclusive = ["nvidia-container-*", "libnvidia-container*"]
}

repository "nvidia-driver-archives" {
  type = "files"
  url  = "https://developer.download.nvidia.com/compute/nvidia-driver/redist"
}

repository "gdrcopy" {
  type = "files"
  url  = "https://developer.download.nvidia.com/compute/redist/gdrcopy"
}

repository "hpcx" {
  type = "files"
  url  = "https://content.mellanox.com/hpc/hpc-x"
}

repository "doca" {
  type     = os.packaging
  url      = "https://linux.mellanox.com/public/repo/doca"
  folder   = output.doca-ofed.folder
  suites   = os.packaging == "apt" ? ["./"] : []
  key_path = "${output.doca-ofed.folder}/${output.doca-ofed.key}"
  # DOCA's own DKMS would replace the one that the other modules are packaged for.
  exclude   = ["dkms"]
  exclusive = ["rdma-core*", "libibverbs*", "ibverbs-*", "librdmacm*", "libibumad*", "infiniband-diags*", "perftest"]
}

repository "mlnx-ofed" {
  type      = os.packaging
  url       = "https://linux.mellanox.com/public/repo/mlnx_ofed"
  folder    = "${use.mlnx-ofed.version}/${use.mlnx-ofed.release}/${arch.rpm}"
  suites    = os.packaging == "apt" ? ["./"] : []
  key_from  = "mlnx-ofed-key"
  key_path  = "RPM-GPG-KEY-Mellanox"
  exclusive = ["rdma-core*", "libibverbs*", "ibverbs-*", "librdmacm*", "libibumad*", "infiniband-diags*", "perftest"]
}

repository "mlnx-ofed-key" {
  type = "files"
  url  = "https://www.mellanox.com/downloads/ofed"
}

repository "amdgpu" {
  type       = os.packaging
  url        = "https://repo.radeon.com"
  folder     = "amdgpu/${output.rocm.driver}/${os.packaging == "apt" ? "ubuntu" : "${output.rocm.el}/${use.rocm.release}/main/${arch.rpm}"}"
  suites     = output.rocm.suites
  components = os.packaging == "apt" ? ["main"] : []
  key_path   = "rocm/rocm.gpg.key"
}

repository "rocm" {
  type       = os.packaging
  url        = "https://repo.radeon.com"
  folder     = os.packaging == "apt" ? "rocm/apt/${use.rocm.version}" : "rocm/${output.rocm.el}${os.version}/${use.rocm.version}/main"
  suites     = output.rocm.suites
  components = os.packaging == "apt" ? ["main"] : []
  key_path   = "rocm/rocm.gpg.key"
  # The distributions have packages of these names, with higher versions.
  exclusive = ["rocm*", "hip*", "rccl*"]
}

repository "docker" {
  type     = "dnf"
  url      = "https://download.docker.com/linux/rhel"
  folder   = "${os.version}/${arch.rpm}/stable"
  key_path = "gpg"
}
