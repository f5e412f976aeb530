os "lab-apt" {
  distribution   = "lab"
  version        = "1"
  codename       = "stable"
  packaging      = "apt"
  repositories   = ["lab-deb"]
  recipes        = ["boot"]
  shim           = "/usr/lib/shim.efi"
  grub           = "/usr/lib/grub.efi"
  grub_folder    = "/boot/grub"
  initramfs      = "initramfs-tools"
  initrd         = "/boot/initrd-%s"
  kernel_package = "linux-image"
}

os "lab-dnf" {
  distribution   = "lab"
  version        = "1"
  codename       = "stable"
  packaging      = "dnf"
  repositories   = ["lab-rpm"]
  recipes        = ["boot"]
  shim           = "/usr/lib/shim.efi"
  grub           = "/usr/lib/grub.efi"
  grub_folder    = "/boot/grub"
  initramfs      = "dracut"
  initrd         = "/boot/initrd-%s"
  kernel_package = "kernel-core"
}

repository "lab-deb" {
  type     = "apt"
  url      = "https://packages.example/lab-deb"
  suites   = ["./"]
  key_path = "key.pub"
}

repository "lab-rpm" {
  type     = "dnf"
  url      = "https://packages.example/lab-rpm"
  key_path = "key.pub"
}

repository "lab-conda" {
  type = "conda"
  url  = "https://packages.example/lab-conda"
}

repository "lab-files" {
  type = "files"
  url  = "https://packages.example/lab-files"
}

recipe "boot" {
  description = "The kernel."
  phase       = "kernel"
  apt { packages = ["linux-image"] }
  dnf { packages = ["kernel-core"] }
}
