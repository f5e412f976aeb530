recipe "nvidia-peermem" {
  description = <<-EOT
    Lets the NIC register GPU memory through the peer-memory API of OFED, or of Ubuntu's kernels before 6.8.
    The module is built with the driver,
    and this recipe loads it at every boot.
  EOT
  phase       = "driver"
  requires    = ["nvidia-driver", "rdma"]

  file "/etc/systemd/system/hpcimage-peermem.service" {
    content = file("files/hpcimage-peermem.service")
  }

  services = ["hpcimage-peermem.service"]

  expect {
    gpu_checks = ["peermem"]

    file "/etc/systemd/system/hpcimage-peermem.service" {
      cause = "peermem-not-loaded"
    }
  }

  rule "peermem-needs-peer-memory-api" {
    enabled = !has("peer-memory") && !output.kernel.peer_memory
    reason  = "Linux ${output.kernel.series} of ${os.name} has no peer-memory API, so nvidia_peermem would build into a stub that cannot load."
    fix     = "Use doca-ofed in place of rdma-core, or remove this recipe and let the open module register memory by dma-buf."
    cause   = "peermem-built-without-ofed"
    source  = "conftest.sh of NVIDIA's kernel modules, and Ubuntu's note on GPUDirect migration paths"
  }
}
