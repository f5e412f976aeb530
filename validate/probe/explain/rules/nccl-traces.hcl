# With NCCL_DEBUG=INFO, NCCL prints each source file that an error passes through. That narrows down a vague one.

rule "nccl-failed-in-shm" {
  match       = ["NCCL INFO {transport/shm.cc|misc/shmutils.cc|include/shm.h}"]
  with        = ["nccl-system-error"]
  last_resort = true
  means       = "A system call failed while NCCL set up shared memory."
  possible    = ["shm-too-small", "shm-removed", "shm-not-writable"]
}

rule "nccl-failed-in-verbs" {
  match       = ["NCCL INFO {transport/net_ib|misc/ibvwrap.cc|ib_plugin.c}"]
  with        = ["nccl-system-error"]
  unless      = ["peer-exited"]
  last_resort = true
  means       = "A system call failed while NCCL set up RDMA."
  possible    = ["memlock-too-low", "wrong-gid-index", "peermem-not-loaded", "wrong-nic-selected"]
}

rule "nccl-failed-in-bootstrap" {
  match       = ["NCCL INFO bootstrap.cc"]
  with        = ["nccl-system-error"]
  unless      = ["peer-exited", "nccl-failed-in-shm", "nccl-failed-in-verbs"]
  last_resort = true
  means       = "A system call failed while the ranks were finding each other."
  possible    = ["bootstrap-network", "hostname-unresolved", "known-bug"]
}

rule "nccl-failed-in-nvls" {
  match       = ["NCCL INFO transport/nvls.cc"]
  with        = ["nccl-cuda-error"]
  last_resort = true
  means       = "CUDA failed while NCCL set up NVLink multicast."
  possible    = ["nvlink-fabric-stale", "known-bug", "fabric-manager-not-running"]
}

rule "nccl-failed-in-p2p" {
  match       = ["NCCL INFO transport/p2p.cc"]
  with        = ["nccl-cuda-error"]
  last_resort = true
  means       = "CUDA failed while NCCL mapped another GPU's memory."
  possible    = ["known-bug", "gpu-lacks-p2p", "gpu-binding-blocks-ipc", "imex-channel-missing"]
}

rule "nccl-gid-given" {
  match       = ["NCCL_IB_GID_INDEX{ set by environment|=}"]
  with        = ["nccl-system-error"]
  unless      = ["peer-exited"]
  last_resort = true
  means       = "NCCL failed, and it was given a GID index, which differs between nodes and changes with their addresses."
  possible    = ["wrong-gid-index"]
}

rule "nccl-graph-given" {
  match       = ["NCCL_GRAPH_FILE set by environment"]
  with        = ["nccl-system-error"]
  unless      = ["peer-exited"]
  last_resort = true
  means       = "NCCL failed, and it was given rings that fit only one kind of machine."
  possible    = ["nccl-conf-wrong-for-vm"]
}

rule "peer-exited-at-start" {
  match       = ["NCCL INFO bootstrap.cc"]
  with        = ["peer-exited"]
  last_resort = true
  means       = "A connection was closed while the ranks were finding each other. A rank that has died does this too."
  possible    = ["bootstrap-network", "versions-differ", "known-bug"]
}

rule "nccl-buffer-not-allocated" {
  match = ["Failed to CUDA {calloc|malloc}"]
  means = "NCCL could not allocate its buffers, most often because the job has filled the GPU's memory."
}

rule "nccl-socket-broke" {
  match       = ["{socketProgress|socketProgressOpt|WARN Net|Last error: Net} : Call to {recv|send} * failed : {Connection reset|Broken pipe}"]
  with        = ["nccl-system-error"]
  last_resort = true
  means       = "A TCP connection between ranks broke. A rank that has died does this too."
  possible    = ["bootstrap-network", "known-bug", "versions-differ"]
}

rule "nccl-failed-in-tcp" {
  match       = ["NCCL INFO transport/net_socket.c"]
  with        = ["nccl-system-error"]
  last_resort = true
  means       = "A system call failed while NCCL connected two nodes over TCP."
  possible    = ["bootstrap-network", "nccl-avoids-rdma", "known-bug"]
}

rule "nccl-peer-closed" {
  with        = ["peer-exited", "nccl-system-error"]
  last_resort = true
  relays      = true
  alone       = true
  means       = "A peer closed its connection, and this log has no other error. If no other rank's log has one, it was the network."
  possible    = ["bootstrap-network", "versions-differ", "known-bug"]
}
