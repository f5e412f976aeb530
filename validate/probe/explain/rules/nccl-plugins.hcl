# NCCL's network and tuner plugins, and SHARP.

rule "nccl-network-absent" {
  match    = ["Error: network * not found", "Failed to initialize any NET plugin"]
  means    = "NCCL has no network of the name that it was given."
  possible = ["net-plugin-missing", "no-rdma-device", "verbs-provider-missing", "library-setting-wrong"]
}

rule "nccl-plugin-loaded" {
  match = ["NCCL INFO Plugin Path :"]
}

rule "nccl-plugins-differ" {
  match    = ["Using internal network plugin"]
  with     = ["nccl-plugin-loaded"]
  aside    = true
  degraded = true
  means    = "Some ranks have a network plugin and some do not."
  possible = ["versions-differ", "net-plugin-missing"]
}

rule "nccl-plugin-not-found" {
  match    = ["NET/Plugin * Could not find: {ofi|libnccl-net-}"]
  aside    = true
  means    = "NCCL did not find the network plugin that it was told to load."
  possible = ["net-plugin-missing", "library-missing"]
}

rule "plugin-missing-on-efa" {
  with     = ["sockets-in-use", "on-efa"]
  unless   = ["rdma-not-wanted"]
  aside    = true
  degraded = true
  means    = "The job is set up for EFA, and NCCL sends between nodes over TCP."
  possible = ["net-plugin-missing", "libfabric-no-provider", "rdma-device-not-openable"]
}

rule "nccl-plugin-unfit" {
  match = [
    "No NCCL_TUNER_CONFIG_PATH provided",
    "NCCL/NET (shim) mismatch enforced",
    "NET/FasTrak * Plug-in core initialization failed",
    "plugin has incompatible version * this NCCL build",
  ]
  means    = "A cloud's plugin was loaded without its settings, or on another machine than its own."
  possible = ["net-plugin-unsuited", "library-setting-wrong", "library-version-wrong"]
}

rule "sharp-failed" {
  match = [
    "{SHARP coll init error|SHARP group create:|sharp_coll_caps_query failed|Failed to lock SAT tree}",
    "ERROR {collect_ports_data|sharp_get_local_data|Job error in sharp_get_job_data_len}",
    "SHARP {regmr|allreduce|Allgather|reduce_scatter} failed",
  ]
  aside    = true
  degraded = true
  means    = "SHARP did not start or failed. NCCL goes on without it where it can."
  possible = ["sharp-unavailable", "library-setting-wrong", "wrong-nic-selected"]
}

rule "ofi-plugin-lacks-cuda" {
  match       = ["NET/OFI {CUDA initialization failed|Failed to query CUDA runtime version|No CUDA driver entry point functions}"]
  last_resort = true
  means       = "The plugin could not use the job's CUDA runtime, as when it was built for another."
  possible    = ["library-version-wrong", "net-plugin-unsuited", "library-missing"]
}
