# MPICH and the MPIs that come from it: Intel's, Cray's and MVAPICH. An error's stack names the part that failed.

rule "mpich-ofi-not-started" {
  match       = ["MPIDI_OFI_{mpi_init_hook|init_local|init_world}", "MPIDI_NM_mpi_init_hook"]
  unless      = ["mpi-no-provider", "ofi-not-opened"]
  last_resort = true
  means       = "MPI could not start on the provider that libfabric chose. Try another with FI_PROVIDER."
  possible    = ["unusable-transport-chosen", "libfabric-no-provider", "known-bug"]
}

rule "mpich-ofi-failed" {
  match    = ["MPIDI_OFI_ * OFI * failed (ofi_"]
  unless   = ["ofi-not-opened", "ofi-request-failed"]
  family   = true
  means    = "One of MPI's calls to libfabric failed, as it also does when a peer has died."
  possible = ["known-bug", "unusable-transport-chosen", "library-setting-wrong"]
}

rule "mpich-nics-differ" {
  match    = ["OFI has a different number of nics available"]
  means    = "The ranks do not see the same NICs."
  possible = ["port-not-active", "wrong-nic-selected", "no-rdma-device"]
}

rule "mpich-tcp-failed" {
  match       = ["MPID_nem_tcp_connpoll"]
  last_resort = true
  means       = "A rank could not reach another over TCP, at the address that its host name gave."
  possible    = ["bootstrap-network", "hostname-unresolved", "unusable-transport-chosen"]
}

rule "mpich-no-launcher" {
  match = [
    "write_line error; fd= * cmd=init pmi_version",
    "PMII_singinit: execv failed",
    "MPIR_pmi_init * {failed|returned}",
  ]
  last_resort = true
  means       = "A rank could not talk to its launcher. A program that a rank starts does this too."
  possible    = ["mpi-launcher-mismatch", "mpi-runtime-missing", "known-bug"]
}

rule "mpich-singleton" {
  match    = ["PMI server not found. Please set I_MPI_PMI_LIBRARY"]
  aside    = true
  degraded = true
  means    = "Intel MPI found no launcher, so each process is a job of one rank. That is right for a serial run."
  possible = ["mpi-launcher-mismatch", "library-setting-wrong"]
}

rule "mpich-null-communicator" {
  match = ["MPI_Comm_{rank|size}(comm=0x0, {rank|size}"]
}

rule "mpich-foreign-communicator" {
  match    = ["Fatal error in {PMPI|MPI|internal}_Comm_{rank|size}: Invalid communicator"]
  unless   = ["mpich-null-communicator"]
  means    = "MPI did not know the program's communicator, as when that was compiled with another MPI's headers."
  possible = ["library-version-wrong", "mpi-launcher-mismatch", "library-shadowed"]
}

rule "mpich-no-shm" {
  match       = ["unable to {allocate|attach to} shared memory"]
  last_resort = true
  means       = "Ranks on one node could not share memory."
  possible    = ["shm-too-small", "shm-not-writable", "known-bug"]
}

rule "mpich-no-ipc" {
  match       = ["gpu_ipc_handle_{create|map} failed"]
  last_resort = true
  means       = "A rank could not share its GPU's memory with another on its node."
  possible    = ["gpu-binding-blocks-ipc", "known-bug", "gpu-lacks-p2p"]
}

rule "mpi-locks-refused" {
  match = [
    "File locking failed in ADIOI",
    "unable to lock file, errno = 37",
  ]
  means  = "MPI-IO or HDF5 could not lock a file."
  likely = ["file-locks-unsupported"]
}

rule "psm-subnets-differ" {
  match    = ["Trying to connect from * on a different subnet"]
  means    = "PSM3 joins only NICs on one subnet, unless PSM3_ALLOW_ROUTERS is set."
  possible = ["unusable-transport-chosen", "rails-not-routed", "wrong-nic-selected"]
}
