os      = var.os
gpus    = ["h100", "a100"]
recipes = ["recipes"]

variable "os" {
  values  = ["lab-apt", "lab-dnf"]
  default = "lab-apt"
}

variable "release" {
  values  = ["0", "1", "2", "3", "4", "5"]
  default = "1"
}

use "fabric" {
  enabled = var.release != "0"
  version = var.release
}
