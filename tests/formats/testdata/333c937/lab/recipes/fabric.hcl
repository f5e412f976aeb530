recipe "fabric" {
  description = "One of everything that a recipe can install and promise."

  input "version" { type = version }

  apt {
    packages = ["fabric"]
    version  = input.version
    hold     = true
  }
  dnf {
    packages = ["fabric"]
    version  = input.version
    hold     = true
  }
  download "tools" {
    repository = "lab-files"
    path       = "tools-1.0.tar"
    version    = "1.0"
    prefix     = "/opt/tools"
  }
  conda "transport" {
    repository = "lab-conda"
    version    = "1.20"
    prefix     = "/opt/transport"
  }
  conda "extra" {
    repository = "lab-conda"
    version    = "1"
    prefix     = "/opt/extra"
    optional   = true
  }

  file "/etc/fabric.conf" { content = "release=${input.version}\n" }
  file "/usr/src/fabric-1.7/dkms.conf" {
    content = <<-EOT
      PACKAGE_NAME=fabric
      PACKAGE_VERSION=1.7
      MAKE[0]="echo >fabric.ko"
      CLEAN=true
      BUILT_MODULE_NAME=(fabric)
      DEST_MODULE_LOCATION=(/updates)
    EOT
  }
  file "/usr/src/fabric-1.7/fabric.c" { content = "int fabric;\n" }
  dkms "fabric" { version = "1.7" }
  module_option "fabric" "queues" { value = "4" }

  services    = ["fabric.service"]
  blacklist   = ["nouveau"]
  kernel_args = ["fabric.mode=fast"]

  note { text = "The packages are made up." }
  check "up" { command = ["test", "-e", "/etc/fabric.conf"] }

  expect {
    file "/etc/fabric.conf" { cause = "image-changed" }
    library "libfabric.so.1" {
      under   = "/opt/transport"
      version = "1.20.1"
    }
    module "fabric" {
      aliases   = ["fabric-current"]
      version   = "1.7"
      license   = "GPL"
      imports   = ["ib_register_client"]
      firmware  = true
      needs_gpu = true
    }
    absent_modules    = ["nv_peer_mem"]
    initramfs_modules = ["hv_storvsc"]
    gpu_checks        = ["dma-buf", "ibgda"]
    doorbell          = "gpu"
    verbs             = true
    soft_roce         = true
    memlock           = true
    kernel_rdma_names = true
  }
}
