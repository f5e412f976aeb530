# What the catalog of the first release asked of repositories. Its locks hold only digests of these requests,
# so this is how their stacks are recognised. Nothing is built from this file, and it must never change.

recipe "azhpc-paths" {
  description = ""
  requires    = ["vm-sizes", "rdma-names"]
  locals {
    topologies = { for size in sizes : size.topology => size.name... if size.topology != "" }
    names = {
      kernel = "KERNEL", doca-ofed = "DOCA", mlnx-ofed = "OFED", nvidia-driver = "NVIDIA", cuda = "CUDA", gdrcopy = "GDRCOPY",
      nccl   = "NCCL", nvshmem = "NVSHMEM", hpcx = "HPCX", dcgm = "DCGM", rocm = "ROCM",
    }
  }
}

recipe "azure" {
  description = ""
  phase       = "library"
  requires    = ["kernel"]
  locals {
    early = ["hv_vmbus", "hv_storvsc", "hv_netvsc", "pci_hyperv", "nvme", "udf"]
    agent = os.distribution == "debian" || os.distribution == "ubuntu" ? "walinuxagent" : "waagent"
  }
  apt {
    packages = [os.distribution == "debian" ? "waagent" : "walinuxagent"]
  }
  dnf {
    packages = ["WALinuxAgent"]
  }
}

recipe "base" {
  description = ""
  phase       = "base"
  apt {
    packages = ["apt", os.distribution == "ubuntu" ? "ubuntu-keyring" : "debian-archive-keyring", "mawk"]
  }
  dnf {
    packages = [
      "dnf", "${os.distribution}-release", "bash", "coreutils", "glibc-minimal-langpack",
      "findutils", "gawk", "grep", "sed", "tar", "gzip", "util-linux", "rootfiles",
    ]
  }
}

recipe "container-engine" {
  description = ""
  phase       = "runtime"
  requires    = ["system"]
  input "engine" {
    values  = ["docker", "podman"]
    default = "docker"
  }
  locals {
    docker = input.engine == "docker"
    nvidia = ",\n  \"runtimes\": { \"nvidia\": { \"path\": \"nvidia-container-runtime\" } }"
  }
  repositories = local.docker && os.packaging == "dnf" ? ["docker"] : []
  apt {
    packages = !local.docker ? ["podman"] : os.name == "debian-13" ? ["docker.io", "docker-cli"] : ["docker.io"]
  }
  dnf {
    packages = local.docker ? ["docker-ce", "docker-ce-cli", "containerd.io"] : ["podman"]
  }
}

recipe "cuda" {
  description = ""
  phase       = "runtime"
  requires    = ["nvidia-driver"]
  input "version" {
    type = version
  }
  input "toolkit" {
    type    = bool
    default = true
  }
  locals {
    release = major_minor(input.version)
    package = "${input.toolkit ? "cuda-toolkit" : "cuda-libraries"}-${replace(local.release, ".", "-")}"
    home    = "/usr/local/cuda-${local.release}"
    driver  = use.nvidia-driver.version
    floor   = lookup({ "11" = "450.80.02", "12" = "525.60.13", "13" = "580.65.06" }, major(input.version), "")
    paired = lookup({
      "11.7" = "515.43.04", "11.8" = "520.61.05",
      "12.0" = "525.60.13", "12.1" = "530.30.02", "12.2" = "535.54.03", "12.3" = "545.23.06", "12.4" = "550.54.14",
      "12.5" = "555.42.02", "12.6" = "560.28.03", "12.8" = "570.26", "12.9" = "575.51.03",
      "13.0" = "580.65.06", "13.1" = "590.44.01", "13.2" = "595.45.04", "13.3" = "610.43.02", "13.4" = "615",
    }, local.release, "")
    newer = version_below("13.4", input.version)
  }
  repositories = ["nvidia-cuda"]
  apt {
    packages = [local.package]
    version  = input.version
  }
  dnf {
    packages = [local.package]
    version  = input.version
  }
}

recipe "dcgm" {
  description = ""
  phase       = "runtime"
  requires    = ["nvidia-driver"]
  input "version" {
    type    = version
    default = ""
  }
  locals {
    builds = distinct([
      os.distribution == "debian" || version_below(use.nvidia-driver.version, "580") ? "12" : "13",
      output.nvidia-driver.cuda == "11" ? "12" : output.nvidia-driver.cuda,
    ])
    packages = concat(
      ["datacenter-gpu-manager-4-core", "datacenter-gpu-manager-4-proprietary"],
      [for cuda in local.builds : "datacenter-gpu-manager-4-cuda${cuda}"],
      [for cuda in local.builds : "datacenter-gpu-manager-4-proprietary-cuda${cuda}"],
    )
  }
  repositories = ["nvidia-cuda"]
  apt {
    packages = local.packages
    version  = input.version
  }
  dnf {
    packages = local.packages
    version  = input.version
  }
}

recipe "doca-ofed" {
  description = ""
  phase       = "rdma"
  provides    = ["rdma", "ofed", "peer-memory"]
  conflicts   = ["rdma"]
  requires    = ["kernel"]
  input "version" {
    type = version
  }
  input "key" {
    type    = string
    default = ""
  }
  locals {
    new_key = !version_below(input.version, "3.2.3") && input.version != "3.3.0"
  }
  outputs {
    folder = "${input.version}/${os.packaging == "dnf" ? "rhel" : os.distribution}${os.version}/x86_64"
    key    = input.key != "" ? input.key : !local.new_key ? "GPG-KEY-Mellanox.pub" : os.packaging == "apt" ? "doca_keyring.gpg" : "RPM-GPG-KEY-doca"
  }
  repositories = ["doca"]
  apt {
    packages = [
      "mlnx-ofed-kernel-dkms", "mlnx-ofed-kernel-utils", "mlnx-tools", "ofed-scripts",
      "rdma-core", "ibverbs-providers", "ibverbs-utils", "libibverbs-dev", "librdmacm-dev", "infiniband-diags", "perftest",
    ]
    hold = true
  }
  dnf {
    packages = [
      "mlnx-ofa_kernel-dkms", "mlnx-ofa_kernel", "mlnx-tools", "ofed-scripts",
      "rdma-core", "libibverbs", "libibverbs-utils", "librdmacm", "rdma-core-devel", "infiniband-diags", "perftest",
    ]
    hold = true
  }
}

recipe "fabric-manager" {
  description = ""
  phase       = "runtime"
  requires    = ["nvidia-driver"]
  locals {
    driver  = use.nvidia-driver.version
    archive = os.distribution == "debian"
    in_band = length([for gpu in gpus : gpu.name if gpu.nvswitch && !version_below(gpu.compute, "10")]) > 0
  }
  download "fabricmanager" {
    enabled    = local.archive
    repository = "nvidia-driver-archives"
    path       = "fabricmanager/linux-x86_64/fabricmanager-linux-x86_64-${local.driver}-archive.tar.xz"
    version    = local.driver
    prefix     = "/opt/nvidia-fabricmanager"
    strip      = 1
  }
  apt {
    enabled  = local.in_band && !local.archive
    packages = ["nvlsm", "infiniband-diags"]
  }
  dnf {
    enabled  = local.in_band
    packages = ["nvlsm", "infiniband-diags"]
  }
}

recipe "gdrcopy" {
  description = ""
  phase       = "driver"
  requires    = ["nvidia-driver"]
  input "version" {
    type = version
  }
  input "cuda" {
    type    = version
    default = "12.8"
  }
  locals {
    ubuntu = contains(["debian-12", "ubuntu-22.04"], os.name) ? "22_04" : "24_04"
    apt    = os.packaging == "apt"
    folder = "CUDA ${input.cuda}/${local.apt ? "ubuntu${local.ubuntu}" : "rhel${os.version}"}/x64"
    deb    = "${input.version}-1_amd64.Ubuntu${local.ubuntu}.deb"
    packages = local.apt ? {
      gdrdrv-dkms = "gdrdrv-dkms_${local.deb}"
      libgdrapi   = "libgdrapi_${local.deb}"
      } : {
      gdrcopy-kmod  = "gdrcopy-kmod-${input.version}-1dkms.el${os.version}.noarch.rpm"
      gdrcopy       = "gdrcopy-${input.version}-1.el${os.version}.x86_64.rpm"
      gdrcopy-devel = "gdrcopy-devel-${input.version}-1.el${os.version}.noarch.rpm"
    }
  }
  download "packages" {
    for_each   = local.packages
    name       = each.key
    repository = "gdrcopy"
    path       = "${local.folder}/${each.value}"
    version    = input.version
  }
}

gpu "v100" {
  vendor      = "nvidia"
  compute     = "7.0"
  flavor      = "proprietary"
  last_driver = "580"
  last_cuda   = "12.9"
}

gpu "t4" {
  vendor     = "nvidia"
  compute    = "7.5"
  first_cuda = "10.0"
}

gpu "a100" {
  vendor       = "nvidia"
  compute      = "8.0"
  nvswitch     = true
  first_driver = "450"
  first_cuda   = "11.0"
}

gpu "a10" {
  vendor       = "nvidia"
  compute      = "8.6"
  first_driver = "450"
  first_cuda   = "11.0"
}

gpu "l4" {
  vendor       = "nvidia"
  compute      = "8.9"
  first_driver = "520"
  first_cuda   = "11.8"
}

gpu "l40s" {
  vendor       = "nvidia"
  compute      = "8.9"
  first_driver = "520"
  first_cuda   = "11.8"
}

gpu "h100" {
  vendor       = "nvidia"
  compute      = "9.0"
  nvswitch     = true
  first_driver = "520"
  first_cuda   = "11.8"
}

gpu "h200" {
  vendor       = "nvidia"
  compute      = "9.0"
  nvswitch     = true
  first_driver = "520"
  first_cuda   = "11.8"
}

gpu "b200" {
  vendor       = "nvidia"
  compute      = "10.0"
  nvswitch     = true
  flavor       = "open"
  first_driver = "570"
  first_cuda   = "12.8"
}

gpu "b300" {
  vendor       = "nvidia"
  compute      = "10.3"
  nvswitch     = true
  flavor       = "open"
  first_driver = "570"
  first_cuda   = "12.9"
}

gpu "mi100" {
  vendor = "amd"
}

gpu "mi250x" {
  vendor = "amd"
}

gpu "mi300x" {
  vendor     = "amd"
  first_rocm = "6.0"
}

recipe "hpcx" {
  description = ""
  phase       = "library"
  os          = ["ubuntu-22.04", "ubuntu-24.04", "almalinux-8", "almalinux-9", "rocky-8", "rocky-9"]
  requires    = ["rdma"]
  input "version" {
    type = version
  }
  input "rdma" {
    values  = ["", "doca_ofed", "mlnx_ofed", "inbox"]
    default = ""
  }
  input "cuda" {
    type    = version
    default = ""
  }
  input "sha256" {
    type    = string
    default = ""
  }
  locals {
    split = !version_below(input.version, "2.24")
    cuda  = input.cuda != "" ? input.cuda : local.split && has("nvidia-driver") && output.nvidia-driver.cuda == "13" ? "13" : "12"
    rdma  = input.rdma != "" ? input.rdma : has("doca-ofed") ? "doca_ofed" : has("mlnx-ofed") ? "mlnx_ofed" : "inbox"
    name  = "hpcx-v${input.version}-gcc-${local.rdma}-${os.packaging == "apt" ? "ubuntu" : "redhat"}${os.version}-cuda${local.cuda}-x86_64"
    known = lookup({
      "hpcx-v2.18-gcc-mlnx_ofed-redhat8-cuda12-x86_64"       = "45276ff7bd676cc668d1cc6a1fe926d5e157646aaf06201415e0aadb048be16d"
      "hpcx-v2.18-gcc-mlnx_ofed-ubuntu22.04-cuda12-x86_64"   = "1258c060d56a2b650dc697ce91a746976ab9f198e4d46cdba2a5315315214147"
      "hpcx-v2.23-gcc-doca_ofed-ubuntu24.04-cuda12-x86_64"   = "b8eea5189ff62125e60b23a6081686e6b98bc9f8cdc778cd179ca5680f7e9e7f"
      "hpcx-v2.24.1-gcc-doca_ofed-redhat8-cuda13-x86_64"     = "19cf620ae57608817a23558383a2721bd2221dd165ce81ccacc2011d5c7b819a"
      "hpcx-v2.24.1-gcc-doca_ofed-redhat9-cuda12-x86_64"     = "e21eadd223541b887cf3cf4a4b21cd03c2bd867cfbf07ec00d64ac0411b63923"
      "hpcx-v2.24.1-gcc-doca_ofed-redhat9-cuda13-x86_64"     = "d2bf870830c88d096a209fc33bb7af7643e755b660e43fe60a3e6139af1d3016"
      "hpcx-v2.24.1-gcc-doca_ofed-ubuntu22.04-cuda12-x86_64" = "6a999297fda98ca833c47a09a6a13e92d4f759d75a9258ec2355304d479e4653"
      "hpcx-v2.25.1-gcc-doca_ofed-redhat8-cuda12-x86_64"     = "80df70a0113b4ba23f34a06ab30ed0d740b2006d4503e683195a6f6d1b59e7f1"
      "hpcx-v2.25.1-gcc-doca_ofed-redhat8-cuda13-x86_64"     = "5af44cf5dba8efc33f4e596fdf838e217e5071ce6a355a3a75fc72b66a6e646c"
      "hpcx-v2.25.1-gcc-doca_ofed-redhat9-cuda12-x86_64"     = "006b976fd64e79eb26177fe45714252e78d0e09d27b8cdbf1baf7be6fee8fa32"
      "hpcx-v2.25.1-gcc-doca_ofed-redhat9-cuda13-x86_64"     = "32d26857bd9c6aa47795b0eb354773b465d44e30784587258da0c91a8081df63"
      "hpcx-v2.25.1-gcc-doca_ofed-ubuntu22.04-cuda13-x86_64" = "f64228e4d54c6fc83d7ea9ad7048bad1545a58388c9baad9f335d16c881f5d9d"
      "hpcx-v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda12-x86_64" = "12dced766fee0946210693ab7ee8b7a7491082a775db837bcfd73323f155e4a7"
      "hpcx-v2.25.1-gcc-doca_ofed-ubuntu24.04-cuda13-x86_64" = "8767bea4f0967a6b0f5e1b31395a431bf5624eaf34c928f109bc2db985f26887"
      "hpcx-v2.25.1-gcc-inbox-ubuntu24.04-cuda13-x86_64"     = "409ad5ea645338626a73f23832a83b835f7fbd8c06b95496127c18bb091dd46e"
    }, local.name, "")
  }
  apt {
    packages = ["environment-modules", "libnuma1"]
  }
  dnf {
    packages = ["environment-modules", "numactl-libs"]
  }
  download "hpcx" {
    repository = "hpcx"
    path       = "v${input.version}${local.split ? "_cuda${local.cuda}" : ""}/${local.name}.tbz"
    version    = input.version
    sha256     = input.sha256 != "" ? input.sha256 : local.known
    prefix     = "/opt/${local.name}"
    strip      = 1
  }
}

recipe "ibgda" {
  description = ""
  requires    = ["nvidia-driver", "rdma"]
  input "allow_cpu_fallback" {
    type    = bool
    default = false
  }
}

recipe "ipoib" {
  description = ""
  requires    = ["rdma"]
  input "dhcp" {
    type    = bool
    default = false
  }
}

recipe "kernel" {
  description = ""
  phase       = "kernel"
  requires    = ["system"]
  input "version" {
    type    = version
    default = ""
  }
  input "flavor" {
    values  = ["generic", "cloud", "azure", "aws", "gcp"]
    default = "generic"
  }
  input "updates" {
    values  = ["hold", "follow"]
    default = "hold"
  }
  locals {
    series   = input.version == "" ? os.kernel : major_minor(input.version)
    ubuntu   = os.distribution == "ubuntu"
    released = version_matches(os.kernel, local.series)
    suffix = (
      !local.ubuntu ? (input.flavor == "cloud" ? "cloud-amd64" : "amd64") :
      input.flavor == "generic" ? (local.released ? "generic" : "generic-hwe-${os.version}") :
      local.released ? "${input.flavor}-lts-${os.version}" : "${input.flavor}-${local.series}"
    )
    flavors = local.ubuntu ? ["generic", "azure", "aws", "gcp"] : os.distribution == "debian" ? ["generic", "cloud"] : ["generic"]
  }
  outputs {
    series      = local.series
    peer_memory = local.ubuntu && input.flavor == "generic" && version_below(local.series, "6.8")
  }
  apt {
    packages = concat(
      ["linux-image-${local.suffix}", "linux-headers-${local.suffix}"],
      local.ubuntu && local.released && input.flavor != "generic" ? ["linux-modules-extra-${local.suffix}"] : [],
    )
    version = input.version
    hold    = input.updates == "hold"
  }
  apt {
    packages = ["dkms"]
  }
  dnf {
    packages = ["kernel-core", "kernel", "kernel-modules", "kernel-modules-extra", "kernel-devel"]
    version  = input.version
    family   = ["kernel"]
    hold     = input.updates == "hold"
  }
  dnf {
    packages = ["dkms", "gcc", "make", "patch", "elfutils-libelf-devel"]
  }
}

recipe "mlnx-ofed" {
  description = ""
  phase       = "rdma"
  os          = ["debian-12", "ubuntu-22.04", "ubuntu-24.04", "almalinux-8", "almalinux-9", "rocky-8", "rocky-9"]
  provides    = ["rdma", "ofed", "peer-memory"]
  conflicts   = ["rdma"]
  requires    = ["kernel"]
  input "version" {
    type = version
  }
  input "release" {
    type    = string
    default = os.distribution == "ubuntu" ? "ubuntu${os.version}" : os.name == "debian-12" ? "debian12.5" : os.version == "8" ? "rhel8.10" : "rhel9.5"
  }
  repositories = ["mlnx-ofed"]
  apt {
    packages = [
      "mlnx-ofed-kernel-dkms", "mlnx-ofed-kernel-utils", "mlnx-tools", "ofed-scripts",
      "rdma-core", "ibverbs-providers", "ibverbs-utils", "libibverbs-dev", "librdmacm-dev", "infiniband-diags", "perftest",
    ]
    hold = true
  }
  dnf {
    packages = [
      "kmod-mlnx-ofa_kernel", "mlnx-ofa_kernel-devel", "mlnx-ofa_kernel", "mlnx-tools", "ofed-scripts",
      "rdma-core", "libibverbs", "libibverbs-utils", "librdmacm", "rdma-core-devel", "infiniband-diags", "perftest",
    ]
    hold = true
  }
}

recipe "nccl" {
  description = ""
  phase       = "library"
  requires    = ["nvidia-driver"]
  input "version" {
    type = version
  }
  input "source" {
    values  = ["debian", "nvidia", "conda-forge"]
    default = os.name == "debian-13" ? "debian" : os.distribution == "debian" ? "conda-forge" : "nvidia"
  }
  locals {
    conda = input.source == "conda-forge"
    build = input.source == "nvidia" ? "+cuda${output.nvidia-driver.cuda}." : ""
  }
  apt {
    enabled  = !local.conda
    packages = ["libnccl2", "libnccl-dev"]
    version  = input.version
    build    = local.build
    hold     = input.source == "nvidia"
  }
  dnf {
    enabled  = !local.conda
    packages = ["libnccl", "libnccl-devel"]
    version  = input.version
    build    = local.build
    hold     = true
  }
  conda "nccl" {
    enabled = local.conda
    version = input.version
    cuda    = output.nvidia-driver.cuda
    prefix  = "/opt/nccl"
  }
}

recipe "nvidia-container-toolkit" {
  description = ""
  phase       = "runtime"
  requires    = ["nvidia-driver", "container-engine"]
  input "version" {
    type    = version
    default = ""
  }
  locals {
    packages = ["nvidia-container-toolkit", "nvidia-container-toolkit-base", "libnvidia-container-tools", "libnvidia-container1"]
  }
  repositories = ["nvidia-container"]
  apt {
    packages = local.packages
    version  = input.version
  }
  dnf {
    packages = local.packages
    version  = input.version
  }
}

recipe "nvidia-driver" {
  description = ""
  phase       = "driver"
  requires    = ["kernel"]
  after       = ["rdma", "peer-memory"]
  input "version" {
    type = version
  }
  input "flavor" {
    values  = ["open", "proprietary"]
    default = "open"
  }
  input "display" {
    type    = bool
    default = false
  }
  input "patches" {
    type    = bool
    default = true
  }
  locals {
    open   = input.flavor == "open"
    debian = os.distribution == "debian"
    branch = major(input.version)
    file   = !local.debian ? "nvidia" : local.open ? "nvidia-current-open" : "nvidia-current"
    suffix = version_below(input.version, "590") ? "-${local.branch}" : ""
    old    = version_below(input.version, "575")
    manager = !has("fabric-manager") ? [] : !version_below(input.version, "580") ? ["nvidia-fabricmanager", "libnvidia-nscq"] : [
      os.packaging == "apt" ? "nvidia-fabricmanager-${local.branch}" : "nvidia-fabric-manager", "libnvidia-nscq-${local.branch}",
    ]
    peermem = has("nvidia-peermem")
    skip    = concat(input.display ? [] : ["nvidia-modeset", "nvidia-drm"], local.peermem ? [] : ["nvidia-peermem"])
    no_dma_buf = (
      !local.open ? "the proprietary module has no dma-buf" :
      version_below(output.kernel.series, "5.12") ? "dma-buf needs Linux 5.12, not ${output.kernel.series}" :
      has("rdma-core") && version_below(use.rdma-core.version, "34") ? "dma-buf needs rdma-core 34, not ${use.rdma-core.version}" : ""
    )
    switched = [for gpu in gpus : gpu.name if gpu.nvswitch]
    cuda_13  = !local.debian && !version_below(input.version, "580") && length([for gpu in gpus : gpu.name if version_below(gpu.last_cuda, "13")]) < 1
  }
  outputs {
    dma_buf        = local.no_dma_buf == ""
    peermem_hidden = local.peermem && local.no_dma_buf != "" && !version_below(output.kernel.series, "6.8")
    cuda           = has("cuda") ? major(use.cuda.version) : local.cuda_13 ? "13" : "12"
  }
  repositories = local.debian ? [] : ["nvidia-cuda"]
  apt {
    enabled = local.debian
    packages = [
      local.open ? "nvidia-open-kernel-dkms" : "nvidia-kernel-dkms",
      "firmware-nvidia-gsp", "libcuda1", "libnvidia-ml1", "nvidia-smi",
    ]
    version = input.version
    family  = ["nvidia-graphics-drivers", "nvidia-open-gpu-kernel-modules"]
    hold    = has("fabric-manager")
  }
  apt {
    enabled  = local.debian
    packages = ["nvidia-modprobe", "nvidia-persistenced"]
  }
  apt {
    enabled = !local.debian
    packages = concat(
      ["nvidia-dkms${local.suffix}${local.open ? "-open" : ""}", "libnvidia-compute${local.suffix}"],
      local.old ? ["nvidia-utils${local.suffix}", "nvidia-compute-utils${local.suffix}"] : ["nvidia-persistenced", "nvidia-modprobe"],
      local.manager,
    )
    version = input.version
    family  = ["nvidia-*", "libnvidia-*"]
    hold    = true
  }
  dnf {
    packages = concat([local.open ? "kmod-nvidia-open-dkms" : "kmod-nvidia-latest-dkms", "nvidia-driver-cuda"], local.manager)
    version  = input.version
    family   = ["nvidia-*", "libnvidia-*", "kmod-nvidia-*"]
    hold     = true
  }
}

recipe "nvidia-peermem" {
  description = ""
  phase       = "driver"
  requires    = ["nvidia-driver", "rdma"]
}

recipe "nvshmem" {
  description = ""
  phase       = "library"
  requires    = ["rdma", "nvidia-driver"]
  input "version" {
    type = version
  }
  input "source" {
    values  = ["nvidia", "conda-forge"]
    default = os.distribution == "debian" ? "conda-forge" : "nvidia"
  }
  locals {
    conda = input.source == "conda-forge"
    cuda  = output.nvidia-driver.cuda
  }
  repositories = local.conda ? [] : ["nvidia-cuda"]
  apt {
    enabled  = !local.conda
    packages = ["libnvshmem3-cuda-${local.cuda}", "libnvshmem3-dev-cuda-${local.cuda}", "libnvshmem3-static-cuda-${local.cuda}"]
    version  = input.version
  }
  dnf {
    enabled  = !local.conda
    packages = ["libnvshmem3-cuda-${local.cuda}", "libnvshmem3-devel-cuda-${local.cuda}", "libnvshmem3-static-cuda-${local.cuda}"]
    version  = input.version
  }
  conda "libnvshmem3" {
    enabled = local.conda
    version = input.version
    cuda    = local.cuda
    prefix  = "/opt/nvshmem"
  }
  conda "libnvshmem-dev" {
    enabled = local.conda
    version = input.version
    cuda    = local.cuda
    prefix  = "/opt/nvshmem"
    exclude = ["bin/perftest", "bin/examples", "share/src"]
  }
  conda "libnvshmem-static" {
    enabled  = local.conda
    version  = input.version
    prefix   = "/opt/nvshmem"
    optional = true
  }
}

recipe "rccl" {
  description = ""
  phase       = "library"
  requires    = ["rocm"]
  apt {
    packages = ["rccl", "rccl-dev"]
  }
  dnf {
    packages = ["rccl", "rccl-devel"]
  }
}

recipe "rdma-core" {
  description = ""
  phase       = "rdma"
  provides    = ["rdma"]
  conflicts   = ["rdma"]
  requires    = ["kernel"]
  input "version" {
    type    = version
    default = ""
  }
  apt {
    packages = ["rdma-core", "ibverbs-providers", "ibverbs-utils", "libibverbs-dev", "librdmacm-dev"]
    version  = input.version
    family   = ["rdma-core"]
  }
  apt {
    packages = ["perftest"]
  }
  dnf {
    packages = ["rdma-core", "libibverbs", "libibverbs-utils", "librdmacm", "rdma-core-devel"]
    version  = input.version
    family   = ["rdma-core"]
  }
  dnf {
    packages = ["perftest"]
  }
}

recipe "rdma-names" {
  description = ""
  requires    = ["rdma"]
}

repository "debian" {
  type       = "apt"
  label      = "Debian"
  suites     = [os.codename, "${os.codename}-updates"]
  components = ["main", "contrib", "non-free", "non-free-firmware"]
  keyring    = "/usr/share/keyrings/debian-archive-keyring.gpg"
}

repository "debian-security" {
  type       = "apt"
  label      = "Debian-Security"
  suites     = ["${os.codename}-security"]
  components = ["main", "contrib", "non-free", "non-free-firmware"]
  keyring    = "/usr/share/keyrings/debian-archive-keyring.gpg"
}

repository "conda-forge" {
  type = "conda"
}

repository "ubuntu" {
  type       = "apt"
  url        = "http://archive.ubuntu.com/ubuntu"
  suites     = [os.codename, "${os.codename}-updates", "${os.codename}-security"]
  components = ["main", "universe"]
  keyring    = "/usr/share/keyrings/ubuntu-archive-keyring.gpg"
}

repository "almalinux" {
  type     = "dnf"
  url      = "https://repo.almalinux.org/almalinux"
  folder   = os.version
  suites   = [for part in ["BaseOS", "AppStream", os.version == "8" ? "PowerTools" : "CRB"] : "${part}/x86_64/os"]
  key_path = os.version == "8" ? "RPM-GPG-KEY-AlmaLinux" : "RPM-GPG-KEY-AlmaLinux-${os.version}"
}

repository "rocky" {
  type     = "dnf"
  url      = "https://dl.rockylinux.org/pub/rocky"
  folder   = os.version
  suites   = [for part in ["BaseOS", "AppStream", os.version == "8" ? "PowerTools" : "CRB"] : "${part}/x86_64/os"]
  key_path = os.version == "8" ? "RPM-GPG-KEY-rockyofficial" : "RPM-GPG-KEY-Rocky-${os.version}"
}

repository "epel" {
  type     = "dnf"
  url      = "https://dl.fedoraproject.org/pub/epel"
  folder   = "${os.version}/Everything/x86_64"
  key_path = "RPM-GPG-KEY-EPEL-${os.version}"
}

recipe "rocm" {
  description = ""
  phase       = "driver"
  requires    = ["kernel"]
  after       = ["rdma", "peer-memory"]
  input "version" {
    type = version
  }
  input "driver" {
    type    = version
    default = ""
  }
  input "release" {
    type    = version
    default = os.packaging == "apt" ? "" : os.version == "8" ? "8.10" : "9.6"
  }
  input "sdk" {
    type    = bool
    default = false
  }
  locals {
    packages    = ["rocm-core", "rocm-hip-runtime", "rocminfo", "amd-smi-lib"]
    peer_direct = has("peer-memory") || output.kernel.peer_memory
    dma_buf     = os.distribution == "ubuntu" && !version_below(output.kernel.series, "6.8")
  }
  outputs {
    driver = input.driver != "" ? input.driver : input.version
    el     = version_below(input.version, "6.4.4") ? "rhel" : "el"
    suites = os.packaging == "dnf" ? [] : os.name == "debian-12" || os.name == "ubuntu-22.04" ? ["jammy"] : ["noble"]
  }
  repositories = ["amdgpu", "rocm"]
  apt {
    packages = ["amdgpu-dkms"]
    hold     = true
  }
  apt {
    packages = concat(local.packages, input.sdk ? ["rocm-hip-runtime-dev"] : [])
  }
  dnf {
    packages = ["amdgpu-dkms"]
    hold     = true
  }
  dnf {
    packages = concat(local.packages, input.sdk ? ["rocm-hip-runtime-devel"] : [])
  }
}

recipe "system" {
  description = ""
  phase       = "system"
  requires    = ["base"]
  input "packages" {
    type    = list(string)
    default = []
  }
  locals {
    apt = os.packaging == "apt"
  }
  apt {
    packages = concat(["systemd-sysv", os.name == "ubuntu-22.04" ? "systemd" : "systemd-resolved"], [
      "systemd-timesyncd", "libpam-systemd", "dbus", "udev", "kmod", "login", "tzdata",
      "iproute2", "netbase", "ca-certificates", "openssh-server", "sudo", "pciutils", "less",
      "cloud-init", "cloud-guest-utils", "e2fsprogs", "dosfstools",
      "initramfs-tools", "zstd", "grub2-common", "grub-efi-amd64-bin", "grub-efi-amd64-signed", "shim-signed",
    ], input.packages)
  }
  dnf {
    packages = concat([
      "systemd", "systemd-udev", "systemd-pam", "dbus", "kmod", "passwd", "hostname", "tzdata", "chrony", "NetworkManager",
      "iproute", "ca-certificates", "openssh-server", "sudo", "pciutils", "less",
      "cloud-init", "cloud-utils-growpart", "e2fsprogs", "dosfstools", "selinux-policy-targeted", "policycoreutils",
      "dracut", "dracut-config-generic", "zstd", "grub2-tools", "grub2-efi-x64", "shim-x64", "grubby",
    ], input.packages)
  }
}

os "debian-12" {
  distribution = "debian"
  version      = "12"
  codename     = "bookworm"
  packaging    = "apt"
  repositories = ["debian", "debian-security"]
  recipes      = ["base", "system", "kernel"]
  kernel       = "6.1"
  libdir       = "/usr/lib/x86_64-linux-gnu"
  shim         = "/usr/lib/shim/shimx64.efi.signed"
  grub         = "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"
  grub_folder  = "/boot/grub"
  initramfs    = "initramfs-tools"
  initrd       = "/boot/initrd.img-%s"
}

os "debian-13" {
  distribution = "debian"
  version      = "13"
  codename     = "trixie"
  packaging    = "apt"
  repositories = ["debian", "debian-security"]
  recipes      = ["base", "system", "kernel"]
  kernel       = "6.12"
  libdir       = "/usr/lib/x86_64-linux-gnu"
  shim         = "/usr/lib/shim/shimx64.efi.signed"
  grub         = "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"
  grub_folder  = "/boot/grub"
  initramfs    = "initramfs-tools"
  initrd       = "/boot/initrd.img-%s"
}

os "ubuntu-22.04" {
  distribution = "ubuntu"
  version      = "22.04"
  codename     = "jammy"
  packaging    = "apt"
  repositories = ["ubuntu"]
  recipes      = ["base", "system", "kernel"]
  kernel       = "5.15"
  libdir       = "/usr/lib/x86_64-linux-gnu"
  shim         = "/usr/lib/shim/shimx64.efi.signed.latest"
  grub         = "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"
  grub_folder  = "/boot/grub"
  initramfs    = "initramfs-tools"
  initrd       = "/boot/initrd.img-%s"
}

os "ubuntu-24.04" {
  distribution = "ubuntu"
  version      = "24.04"
  codename     = "noble"
  packaging    = "apt"
  repositories = ["ubuntu"]
  recipes      = ["base", "system", "kernel"]
  kernel       = "6.8"
  libdir       = "/usr/lib/x86_64-linux-gnu"
  shim         = "/usr/lib/shim/shimx64.efi.signed.latest"
  grub         = "/usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed"
  grub_folder  = "/boot/grub"
  initramfs    = "initramfs-tools"
  initrd       = "/boot/initrd.img-%s"
}

os "almalinux-8" {
  distribution   = "almalinux"
  version        = "8"
  packaging      = "dnf"
  repositories   = ["almalinux", "epel"]
  recipes        = ["base", "system", "kernel"]
  kernel         = "4.18"
  libdir         = "/usr/lib64"
  shim           = "/boot/efi/EFI/almalinux/shimx64.efi"
  grub           = "/boot/efi/EFI/almalinux/grubx64.efi"
  grub_folder    = "/boot/grub2"
  initramfs      = "dracut"
  initrd         = "/boot/initramfs-%s.img"
  kernel_package = "kernel-core"
}

os "almalinux-9" {
  distribution   = "almalinux"
  version        = "9"
  packaging      = "dnf"
  repositories   = ["almalinux", "epel"]
  recipes        = ["base", "system", "kernel"]
  kernel         = "5.14"
  libdir         = "/usr/lib64"
  shim           = "/boot/efi/EFI/almalinux/shimx64.efi"
  grub           = "/boot/efi/EFI/almalinux/grubx64.efi"
  grub_folder    = "/boot/grub2"
  initramfs      = "dracut"
  initrd         = "/boot/initramfs-%s.img"
  kernel_package = "kernel-core"
}

os "rocky-8" {
  distribution   = "rocky"
  version        = "8"
  packaging      = "dnf"
  repositories   = ["rocky", "epel"]
  recipes        = ["base", "system", "kernel"]
  kernel         = "4.18"
  libdir         = "/usr/lib64"
  shim           = "/boot/efi/EFI/rocky/shimx64.efi"
  grub           = "/boot/efi/EFI/rocky/grubx64.efi"
  grub_folder    = "/boot/grub2"
  initramfs      = "dracut"
  initrd         = "/boot/initramfs-%s.img"
  kernel_package = "kernel-core"
}

os "rocky-9" {
  distribution   = "rocky"
  version        = "9"
  packaging      = "dnf"
  repositories   = ["rocky", "epel"]
  recipes        = ["base", "system", "kernel"]
  kernel         = "5.14"
  libdir         = "/usr/lib64"
  shim           = "/boot/efi/EFI/rocky/shimx64.efi"
  grub           = "/boot/efi/EFI/rocky/grubx64.efi"
  grub_folder    = "/boot/grub2"
  initramfs      = "dracut"
  initrd         = "/boot/initramfs-%s.img"
  kernel_package = "kernel-core"
}

recipe "tuning" {
  description = ""
  requires    = ["system"]
  input "sysctl" {
    type    = map(string)
    default = {}
  }
  input "kernel_args" {
    type    = list(string)
    default = []
  }
  input "gpu_profiling" {
    type    = bool
    default = false
  }
  locals {
    sysctl = merge({
      "vm.zone_reclaim_mode"              = "1"
      "net.ipv4.neigh.default.gc_thresh1" = "4096"
      "net.ipv4.neigh.default.gc_thresh2" = "8192"
      "net.ipv4.neigh.default.gc_thresh3" = "16384"
    }, input.sysctl)
  }
}

recipe "ucx" {
  description = ""
  phase       = "library"
  requires    = ["rdma", "nvidia-driver"]
  after       = ["cuda"]
  input "version" {
    type = version
  }
  locals {
    cuda = output.nvidia-driver.cuda
  }
  conda "ucx" {
    version = input.version
    cuda    = local.cuda
    prefix  = "/opt/ucx"
    exclude = ["etc/conda", "bin/.ucx-post-link.sh"]
  }
  apt {
    enabled  = os.name == "debian-13" && !has("cuda")
    packages = ["libcudart12"]
  }
}

repository "nvidia-cuda" {
  type     = os.packaging
  url      = "https://developer.download.nvidia.com/compute/cuda/repos"
  folder   = "${os.packaging == "dnf" ? "rhel" : os.distribution}${replace(os.version, ".", "")}/x86_64"
  suites   = os.packaging == "apt" ? ["./"] : []
  key_path = "${os.packaging == "dnf" ? "rhel" : os.distribution}${replace(os.version, ".", "")}/x86_64/${os.packaging == "dnf" ? "D42D0685" : os.name == "debian-13" ? "8793F200" : "3bf863cc"}.pub"
  exclude = (os.distribution == "debian"
    ? ["mft*", "kernel-mft*", "dkms", "nvidia-*", "libnvidia-*", "firmware-nvidia-*", "libcuda1", "libnccl*", "glx-*", "update-glx"]
    : ["mft*", "kernel-mft*"]
  )
  module_hotfixes = os.packaging == "dnf"
}

repository "nvidia-container" {
  type      = os.packaging
  url       = "https://nvidia.github.io/libnvidia-container"
  folder    = os.packaging == "apt" ? "stable/deb/amd64" : "stable/rpm/x86_64"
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
  type      = os.packaging
  url       = "https://linux.mellanox.com/public/repo/doca"
  folder    = output.doca-ofed.folder
  suites    = os.packaging == "apt" ? ["./"] : []
  key_path  = "${output.doca-ofed.folder}/${output.doca-ofed.key}"
  exclude   = ["dkms"]
  exclusive = ["rdma-core*", "libibverbs*", "ibverbs-*", "librdmacm*", "libibumad*", "infiniband-diags*", "perftest"]
}

repository "mlnx-ofed" {
  type      = os.packaging
  url       = "https://linux.mellanox.com/public/repo/mlnx_ofed"
  folder    = "${use.mlnx-ofed.version}/${use.mlnx-ofed.release}/x86_64"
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
  folder     = "amdgpu/${output.rocm.driver}/${os.packaging == "apt" ? "ubuntu" : "${output.rocm.el}/${use.rocm.release}/main/x86_64"}"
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
  exclusive  = ["rocm*", "hip*", "rccl*"]
}

repository "docker" {
  type     = "dnf"
  url      = "https://download.docker.com/linux/rhel"
  folder   = "${os.version}/x86_64/stable"
  key_path = "gpg"
}

recipe "vm-sizes" {
  description = ""
  requires    = ["system"]
  locals {
    home       = "/usr/share/hpcimage"
    topologies = { for size in sizes : size.topology => size.topology_xml... if size.topology != "" }
  }
  apt {
    packages = ["curl"]
  }
  dnf {
    packages = ["curl"]
  }
}
