# The runfiles of NVIDIA's driver and of CUDA. building.hcl has their module builds.

rule "installer-could-not-load" {
  match    = ["Unable to load the kernel module 'nvidia.ko'"]
  means    = "NVIDIA's installer built a module that did not load. The end of its log says why."
  possible = ["modules-missing-for-kernel", "gpu-bound-to-other-driver", "secure-boot-rejects-module", "driver-lacks-gpu-support"]
}

rule "installer-could-not-load-drm" {
  match    = ["Unable to load the {kernel module 'nvidia-drm|kernel module 'nvidia-modeset|'nvidia-drm' kernel module}"]
  means    = "The driver's display modules did not load. They need the kernel's DRM modules, which cloud images leave out."
  possible = ["modules-missing-for-kernel", "module-symbol-mismatch", "gpu-bound-to-other-driver"]
}

rule "installer-failed" {
  match = [
    "{Install of driver component failed|Installation has failed. Please see the file|Driver installation failed. Exiting}",
  ]
  last_resort = true
  relays      = true
  means       = "NVIDIA's installer failed. Give `hpcprobe explain` /var/log/nvidia-installer.log, which says why."
  possible    = ["module-too-old-for-kernel", "gpu-bound-to-other-driver", "modules-missing-for-kernel", "module-in-use"]
}

rule "installer-meets-packages" {
  match = [
    "Existing package manager installation of the driver found",
    "{presence of an alternate driver installation|Previous NVIDIA driver installation cannot be removed}",
  ]
  means    = "Another installation of the driver is in the way."
  possible = ["packages-conflict", "module-in-use"]
}

rule "installer-refuses-compiler" {
  match    = ["Failed to verify gcc version"]
  means    = "CUDA's installer found no gcc, or one that is newer than it knows."
  possible = ["cuda-toolchain-wrong", "module-toolchain-wrong"]
}

rule "symbol-list-missing" {
  match    = ["The Module.symvers file is missing, or does not contain any"]
  means    = "The driver's build did not find the kernel's list of symbols, or cannot read its form."
  possible = ["module-too-old-for-kernel", "modules-missing-for-kernel"]
}
