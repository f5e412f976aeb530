os   = "ubuntu-24.04"
gpus = ["mi300x"]
use "kernel" { version = "6.8" }
use "doca-ofed" { version = "3.2.3" }
use "rocm" { version = "6.4.4" }
use "rccl" {}
use "hpcx" { version = "2.23" }
use "container-engine" {}
use "tuning" {}
use "ipoib" {}
use "rdma-names" {}
use "vm-sizes" {}
