schema = 1
os     = "debian-13"
gpus   = ["a100"]

variable "munge" {
  description = "The version of munge."
  type        = version
  default     = "0.5"
}

use "rdma-core" {}

check "inherited" {
  command = ["test", "-e", "/etc/site.conf"]
}
