# PyTorch's store, RPC and launchers. Older releases give only the system's error, beside a traceback.

rule "in-rendezvous" {
  match = ["{init_process_group|rendezvous_handler|_create_c10d_store|TCPStore(|rpc.init_rpc}"]
}

rule "store-unreachable" {
  match       = ["RuntimeError: {No route to host|Network is unreachable|Connection timed out|Connection refused}"]
  with        = ["in-rendezvous"]
  last_resort = true
  means       = "A rank could not reach the first one at MASTER_ADDR."
  possible    = ["bootstrap-network", "hostname-unresolved"]
}

rule "store-port-taken" {
  match       = ["RuntimeError: Address already in use"]
  last_resort = true
  means       = "Another process has the store's port, or two ranks each take themselves for the first."
  possible    = ["port-in-use", "bootstrap-network"]
}

rule "store-not-listening" {
  match       = ["server socket has failed to listen on any local network address"]
  last_resort = true
  means       = "The first rank could not listen on its port."
  possible    = ["port-in-use", "bootstrap-network"]
}

rule "rpc-verbs-failed" {
  match    = ["RuntimeError: In * at tensorpipe/{common/ibv|transport/ibv}"]
  means    = "PyTorch's RPC took an RDMA device that it cannot use. Its option _transports leaves verbs out."
  possible = ["unusable-transport-chosen", "known-bug", "rdma-userspace-kernel-mismatch"]
}

rule "rpc-gpu-not-in-sysfs" {
  match    = ["In getBar1SizeOfGpu at tensorpipe"]
  means    = "PyTorch's RPC did not find the GPU's BAR1 under /sys."
  possible = ["pci-sysfs-missing", "known-bug", "unusable-transport-chosen"]
}

rule "pdsh-refused" {
  match = [
    "ssh exited with exit code 255",
    "rcmd: socket: Permission denied",
    "ssh -o PasswordAuthentication=no * non-zero exit status 255",
  ]
  last_resort = true
  relays      = true
  means       = "The launcher could not log in to a node. pdsh uses rsh unless PDSH_RCMD_TYPE=ssh is set."
  possible    = ["ssh-refused", "bootstrap-network", "hostname-unresolved"]
}

rule "horovod-part-missing" {
  match = [
    "Extension horovod. * has not been built",
    "{Neither MPI nor Gloo support has been built|MPI support has not been built|Gloo support has not been built}",
  ]
  last_resort = true
  means       = "Horovod was built without this part, or for another release of the framework."
  possible    = ["built-without-feature", "library-version-wrong", "library-missing"]
}
