# Those without a url take their address from the mirror setting, or from what the host's own client uses.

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
  type   = "apt"
  url    = "http://archive.ubuntu.com/ubuntu"
  suites = [os.codename, "${os.codename}-updates", "${os.codename}-security"]
  # restricted and multiverse have drivers under the same names as NVIDIA's own, and must not mix with them.
  components = ["main", "universe"]
  keyring    = "/usr/share/keyrings/ubuntu-archive-keyring.gpg"
}

repository "almalinux" {
  type     = "dnf"
  url      = "https://repo.almalinux.org/almalinux"
  folder   = os.version
  suites   = [for part in ["BaseOS", "AppStream", os.version == "8" ? "PowerTools" : "CRB"] : "${part}/${arch.rpm}/os"]
  key_path = os.version == "8" ? "RPM-GPG-KEY-AlmaLinux" : "RPM-GPG-KEY-AlmaLinux-${os.version}"
}

repository "rocky" {
  type     = "dnf"
  url      = "https://dl.rockylinux.org/pub/rocky"
  folder   = os.version
  suites   = [for part in ["BaseOS", "AppStream", os.version == "8" ? "PowerTools" : "CRB"] : "${part}/${arch.rpm}/os"]
  key_path = os.version == "8" ? "RPM-GPG-KEY-rockyofficial" : "RPM-GPG-KEY-Rocky-${os.version}"
}

# DKMS comes from here.
repository "epel" {
  type     = "dnf"
  url      = "https://dl.fedoraproject.org/pub/epel"
  folder   = "${os.version}/Everything/${arch.rpm}"
  key_path = "RPM-GPG-KEY-EPEL-${os.version}"
}
