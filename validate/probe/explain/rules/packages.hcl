# Package managers and registries.

rule "packages-clash" {
  match = [
    "{The following packages have unmet dependencies|you have held broken packages}",
    "{which is also in package|conflicts with file from package|filtered out by modular filtering|cannot install both}",
    "nothing provides * needed by {nvidia|cuda|kmod|libnvidia|amdgpu|rocm|doca|mlnx}",
    "You may override by specifying --force",
    "{DKMS tree already contains|none of the providers can be installed}",
    "Depends: * {is to be installed|not installable|not going to be installed}",
    "{You could try using --skip-broken|try to add '--skip-broken|Transaction check error|Transaction test error|conflicting requests}",
    "This module/version combo is already installed",
    "dependency problems prevent configuration of {nvidia|libnvidia|cuda|amdgpu|rocm}",
    "kmod-nvidia version * does not match nvidia-driver version",
    "Error: Package: {nvidia|cuda|kmod|libnvidia|amdgpu|rocm}",
    "is not newer than what is already found in kernel",
  ]
  last_resort = true
  means       = "A package could not be installed beside those that are there or on offer."
  possible    = ["packages-conflict", "repository-unusable", "driver-library-mismatch"]
}

rule "repository-refused" {
  match = [
    "{NO_PUBKEY|GPG check FAILED|does not have a Release file|Failed to download metadata for repo}",
    "{Conflicting values set for option Signed-By|failed to reach RHEL package repositories|RHEL entitlement may be improperly}",
    "{Unable to locate package|No match for argument:|Unable to find a match:} {nvidia|libnvidia|cuda|libnccl|rocm|amdgpu|doca|mlnx}",
    "E: Version * for '{nvidia|libnvidia|cuda|libnccl} * was not found",
    "E: Failed to fetch http",
    "The requested URL returned error: {403|404}",
    "{ImagePullBackOff|ErrImagePull|manifest unknown|failed to import docker image|Failed to update package cache|failed to update the dnf metadata cache}",
    "{EXPKEYSIG|Hash Sum mismatch|File has unexpected size|Public key for * is not installed|Cannot find a valid baseurl}",
    "{No matching distribution found for|Could not find a version that satisfies the requirement} {nvidia|torch|cuda|nixl|flashinfer}",
    "Errors during downloading metadata for repository",
    "{ERROR 404: Not Found|Metadata file does not match checksum|Failed to download cubin|The list of sources could not be read}",
    "URL https * returned error code: {401|403|404|429}",
    "{repomd.xml signature could not be verified|missing groups or modules: nvidia|in source list /etc/apt/sources.list.d/nvidia}",
    "Package '{nvidia|libnvidia|cuda|libnccl|rocm|amdgpu} * has no installation candidate",
    "InRelease' is not signed",
    "Failed to pull image {nvcr.io|rocm/}",
  ]
  last_resort = true
  means       = "A package or an image could not be fetched."
  possible    = ["repository-unusable", "packages-conflict", "modules-missing-for-kernel"]
}

rule "packages-locked" {
  match       = ["Could not get lock /var/{lib|cache}"]
  last_resort = true
  means       = "Another program is installing packages."
  possible    = ["package-manager-busy"]
}

rule "package-not-configured" {
  match       = ["{Errors were encountered while processing:|dpkg: error processing package} {nvidia|libnvidia|cuda-drivers|amdgpu}"]
  unless      = ["packages-clash"]
  last_resort = true
  relays      = true
  means       = "A package of the driver was unpacked and not set up, most often because its module did not build."
  possible    = ["module-too-old-for-kernel", "packages-conflict", "modules-missing-for-kernel"]
}
