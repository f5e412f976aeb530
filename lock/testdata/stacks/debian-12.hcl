os    = "debian-12"
gpus  = ["v100"]
waive = ["no-gpu-memory-path"]
use "kernel" { version = "6.1" }
use "rdma-core" { version = "44" }
use "nvidia-driver" {
  version = "535"
  flavor  = "proprietary"
}
use "tuning" {}
use "ipoib" {}
use "rdma-names" {}
use "vm-sizes" {}
