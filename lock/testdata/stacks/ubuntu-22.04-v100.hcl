os   = "ubuntu-22.04"
gpus = ["v100"]
use "kernel" { version = "5.15" }
use "doca-ofed" { version = "3.2.1" }
use "nvidia-driver" {
  version = "580.126.16"
  flavor  = "proprietary"
}
use "nvidia-peermem" {}
use "gdrcopy" { version = "2.5.1" }
use "cuda" { version = "12.9" }
use "nccl" { version = "2.30.4" }
use "hpcx" { version = "2.24.1" }
use "dcgm" { version = "4.5.2" }
use "tuning" {}
use "ipoib" {}
use "rdma-names" {}
use "vm-sizes" {}
