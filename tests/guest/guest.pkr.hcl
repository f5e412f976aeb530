# Three builds, each run by itself with -only: "qemu.stack" and "hpc-local.rebase" start from the disk of "hpc-local.base".

packer {
  required_plugins {
    hpc = {
      source  = "github.com/hpcimage/hpc"
      version = ">= 0.1.0"
    }
    qemu = {
      source  = "github.com/hashicorp/qemu"
      version = "1.0.9"
    }
  }
}

variable "base_kernel_flavor" {
  description = "With \"generic\", hpc-stack has to replace the kernel and to reboot."
  default     = "cloud"
}

variable "base" {
  description = "The disk that hpc-local.rebase starts from."
  default     = "output/guest/base/image.qcow2"
}

variable "base_sha256" {
  default = "0000000000000000000000000000000000000000000000000000000000000000"
}

locals {
  output = "output/guest"
}

source "hpc-local" "base" {
  stack            = "${path.root}/base.hcl"
  stack_vars       = { kernel_flavor = var.base_kernel_flavor }
  output_directory = "${local.output}/base"
}

source "qemu" "stack" {
  iso_url          = "${local.output}/base/image.qcow2"
  iso_checksum     = "none"
  disk_image       = true
  disk_size        = "8G"
  skip_compaction  = true
  output_directory = "${local.output}/qemu"
  accelerator      = "tcg"
  headless         = true
  disable_vnc      = true
  memory           = 2048
  boot_wait        = "-1s"
  firmware         = "/usr/share/ovmf/OVMF.fd"
  qemuargs = [
    ["-netdev", "user,id=user.0,restrict=on,hostfwd=tcp:127.0.0.1:{{ .SSHHostPort }}-:22"],
    ["-blockdev", "driver=vvfat,node-name=seed,dir=${abspath(path.root)}/seed,label=CIDATA,read-only=on"],
    ["-device", "virtio-blk-pci,drive=seed,addr=0x10"],
    ["-serial", "file:${local.output}/console.log"],
  ]
  ssh_username           = "packer"
  ssh_password           = "packer"
  ssh_timeout            = "20m"
  ssh_handshake_attempts = 1000
}

source "hpc-local" "rebase" {
  stack            = "${path.root}/rebase.hcl"
  stack_vars       = { base = abspath(var.base), sha256 = var.base_sha256 }
  output_directory = "${local.output}/rebase"
}

build {
  sources = ["source.hpc-local.base"]
}

build {
  sources = ["source.hpc-local.rebase"]

  post-processor "hpc-validate" {}
}

build {
  sources = ["source.qemu.stack"]

  provisioner "hpc-stack" {
    stack = "${path.root}/stack.hcl"
  }
  provisioner "shell" {
    inline = [
      "test \"$(cat /etc/greeter-runs | xargs)\" = 'ran cut'",
      "test ! -e /etc/retired.conf -a ! -e /usr/bin/hello",
      "sudo touch /run/before",
    ]
  }
  provisioner "hpc-stack" {
    stack = "${path.root}/stack.hcl"
  }
  provisioner "shell" {
    inline = [
      # Logins write logs and the clock's file. /run/before would be gone after a reboot.
      "changed=$(sudo find /boot /etc /opt /root /usr /var -path /var/log -prune -o -path /var/lib/systemd -prune -o -cnewer /run/before -print)",
      "echo \"Changed by the second run: $${changed:-nothing}\"; test -z \"$changed\"",
    ]
  }
  provisioner "hpc-seal" {
    candidate = "${local.output}/candidate"
  }

  post-processor "hpc-validate" {
    candidate = "${local.output}/candidate"
  }
}
