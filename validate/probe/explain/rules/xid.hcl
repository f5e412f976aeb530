# NVIDIA's Xid and SXid numbers, by the first action that its catalogue gives for each.

rule "xid-application" {
  match = ["NVRM: Xid (PCI: * {13|43}, {pid|Graphics|Ch}"]
  means = "Xid 13 and 43 usually report an application's fault."
}

rule "xid-page-fault" {
  match  = ["NVRM: Xid (PCI: * 31, {pid|Ch}"]
  unless = ["protection-error"]
  means  = "Xid 31 with no RDMA error is usually an application's bad pointer."
}

rule "xid-cleanup" {
  match = ["NVRM: Xid (PCI: * 45, {pid|Ch}"]
  means = "Xid 45 is the clean-up after a process was killed, or after another Xid."
}

rule "memory-row-retired" {
  match    = ["NVRM: Xid (PCI: * {63|92}, {pid|Row}", "Remapped Rows * Pending : Yes"]
  means    = "The GPU has found weak memory, and takes it out of use at the next reset."
  possible = ["gpu-hardware-fault", "driver-state-stale"]
}

rule "nvlink-failed" {
  match    = ["Fatal XC{0|1} i{0|1} Link"]
  means    = "An NVLink had a fatal error (Xid 144 to 150)."
  likely   = ["gpu-hardware-fault"]
  possible = ["nvlink-fabric-stale", "known-bug"]
}

rule "nvswitch-error" {
  match = ["nvidia-nvswitch * SXid"]
}

rule "nvswitch-failed" {
  match = [
    "Fatal, Link",
    "Fatal, {Firmware initialization failure|Unexpected PRI error|unhandled interrupt}",
    "SXid (PCI: * {10003|12020|22003|22011}, Fatal",
  ]
  with     = ["nvswitch-error"]
  means    = "An NVSwitch or one of its links had a fatal error."
  likely   = ["gpu-hardware-fault"]
  possible = ["nvlink-fabric-stale", "known-bug"]
}

rule "gpu-failed" {
  match = [
    "{GPU requires reset|CUDA_ERROR_ECC_UNCORRECTABLE|CUDA_ERROR_NVLINK_UNCORRECTABLE}",
    "uncorrectable {ECC|NVLink} error {encountered|detected}",
    "{cudaErrorECCUncorrectable|cudaErrorNvlinkUncorrectable|Remapping Failure Occurred : Yes}",
    "{Failed to update Rx Detect Link mask|Received signal from GSP that PMU has halted|hipErrorECCNotCorrectable}",
    "GPU recovery action changed from 0x0 (None) to * {GPU Reset Required|Node Reboot Required|Drain and Reset}",
    "detected NVSwitch fatal error",
    "Xid (PCI: * {46|48|62|64|74|94|95|110|119|120|136|140|143|155|156|157|158|161|167|169|171|172|173}, {pid|GPU has|Row Remapper|Dynamic Page|An uncorrect|NVLink|Uncontained|Contained|Timeout|GSP}",
    "{Xid (PCI:|Xid (0000:} * 00): {48|62|64|74|94|95|110|119|120|140|143}",
    "XidCriticalError: Xid={46|48|62|64|74|94|95|110|119|120|136|140|143|155|156|157|158|161|167|169|171|172|173}",
    "{NV_ERR_RESET_REQUIRED|NVML_ERROR_RESET_REQUIRED|NV_ERR_ECC_ERROR|NV_ERR_NVLINK_TRAINING_ERROR|NV_ERR_MEMORY_TRAINING_FAILED|NVML_ERROR_IRQ_ISSUE}",
    "{CUDA error|cuda runtime error|Cuda failure} {214|220}",
    "postRxDetLinkMask failed",
  ]
  means    = "The GPU stopped answering, or had an error that cannot be corrected."
  likely   = ["gpu-hardware-fault"]
  possible = ["known-bug", "driver-state-stale"]
}

rule "xid-quoted" {
  match = [
    "Xid {|error |errors }{48|62|63|64|74|79|94|95|109|119|120|140|143|149}",
    "{fallen off the bus|fell off the bus|uncorrectable ECC error|uncorrectable NVLink error}",
    "Detected XID {48|62|63|64|74|79|94|95|109|119|120|140|143|149} for GPU",
  ]
  last_resort = true
  means       = "Another program reports an Xid or a fault of the GPU's memory, links, bus or firmware."
  possible    = ["gpu-hardware-fault", "known-bug", "driver-state-stale"]
}

rule "xid-engine" {
  match = [
    "Xid (PCI: * {8|16|32|38|39|40|41|44|56|57|58|59|61|68|69|70|71|72|80|109|175}, {pid|Ch 00|Channel|Head|Class|0cec|CMDre}",
    "{Xid (PCI:|Xid (0000:} * 00): {32|38|61|69|109}",
  ]
  unless      = ["xid-application", "xid-page-fault"]
  last_resort = true
  means       = "One of the GPU's engines stopped or timed out. If only one program does this, suspect that program."
  possible    = ["known-bug", "gpu-hardware-fault", "driver-state-stale"]
}

rule "nvlink-warned" {
  match       = ["Xid (PCI: * Nonfatal XC"]
  aside       = true
  last_resort = true
  means       = "An NVLink had an error that it outlived. A peer that has exited does this too."
  possible    = ["gpu-hardware-fault", "known-bug", "nvlink-fabric-stale"]
}
