extends = "parent.hcl"
gpus    = ["h100", "a100"]
recipes = ["recipes"]
waive   = ["site-too-many"]

variable "cluster" {
  values  = ["north", "süd"]
  default = "north"
}

variable "nodes" {
  type    = number
  default = 4
}

use "site" {
  version = var.munge
  cluster = var.cluster
  nodes   = var.nodes
}

module_option "mlx5_core" "prof_sel" { value = "2" }

check "own" {
  command = ["grep", "-q", "it's here", "/etc/site.conf"]
  timeout = "90s"
}
