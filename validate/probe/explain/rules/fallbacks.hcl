# What NCCL says of the network that it chose. It takes TCP in silence where the fast one does not start.

rule "sockets-chosen" {
  match = ["Using network Socket"]
}

rule "networks-differ" {
  with     = ["sockets-chosen", "verbs-in-use"]
  unless   = ["rdma-not-wanted"]
  aside    = true
  degraded = true
  means    = "Some ranks use RDMA and some TCP, and those cannot talk to each other."
  possible = ["rdma-device-not-openable", "verbs-provider-missing", "port-not-active", "wrong-nic-selected"]
}

rule "sockets-chosen-on-efa" {
  with     = ["sockets-chosen", "on-efa"]
  unless   = ["rdma-not-wanted", "one-node", "sockets-in-use"]
  aside    = true
  degraded = true
  means    = "The job is set up for EFA, and NCCL has chosen TCP."
  possible = ["net-plugin-missing", "libfabric-no-provider", "rdma-device-not-openable"]
}

rule "ofi-on-tcp" {
  match    = ["NET/OFI Selected provider is {tcp|sockets}", "NET/OFI Only EFA provider is supported"]
  unless   = ["one-node", "job-passed"]
  aside    = true
  degraded = true
  means    = "libfabric offered the plugin no RDMA NIC. That is expected on a machine without one."
  possible = ["no-rdma-device", "rdma-device-not-openable", "libfabric-no-provider"]
}

rule "plugin-lacks-library" {
  match    = ["NET/Plugin * lib{fabric|hwloc|cudart|ucp|ucs|sharp_coll|efa}.so * cannot open shared"]
  aside    = true
  degraded = true
  means    = "NCCL's network plugin is there, and a library that it needs is not."
  possible = ["library-missing", "net-plugin-missing", "library-unresolved"]
}

rule "nccl-on-bridge" {
  match    = ["{Bootstrap|NET/Socket} : Using {|[0]}{docker0|virbr0|veth|cni0}"]
  unless   = ["one-node"]
  aside    = true
  means    = "NCCL chose an interface that leads to no other node."
  possible = ["bootstrap-network"]
}

rule "nccl-links-mixed" {
  match    = ["NET/IB : Using [0] * :1/IB * :1/RoCE", "NET/IB : Using [0] * :1/RoCE * :1/IB"]
  aside    = true
  means    = "NCCL uses both InfiniBand and Ethernet NICs, which do not reach each other."
  possible = ["wrong-nic-selected"]
  favours  = ["wrong-nic-selected"]
}

rule "nccl-starts-on-ipoib" {
  match = ["Bootstrap : Using {|[0]}ib"]
}

rule "no-device-beside-ipoib" {
  with     = ["nccl-no-device", "nccl-starts-on-ipoib"]
  unless   = ["rdma-expected", "rdma-not-wanted", "one-node", "other-network-in-use", "verbs-in-use"]
  aside    = true
  degraded = true
  means    = "The node has an InfiniBand interface, and NCCL found no RDMA device."
  possible = ["verbs-provider-missing", "rdma-device-not-openable", "wrong-nic-selected"]
}
