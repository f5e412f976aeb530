# Open MPI's transports and compiler wrappers, and launchers that are given another MPI's options.

rule "ompi-peer-lacks-ucx" {
  match       = ["Failed to receive UCX worker address"]
  last_resort = true
  means       = "A peer published no UCX address: UCX did not start there, or the launcher lost it."
  possible    = ["known-bug", "no-rdma-device", "mpi-launcher-mismatch", "versions-differ"]
}

rule "ompi-ucx-endpoint-failed" {
  match       = ["ucp_ep_create(proc= * failed"]
  last_resort = true
  relays      = true
  means       = "UCX could not connect two ranks. Its own errors before this say why."
  possible    = ["wrong-nic-selected", "unusable-transport-chosen", "known-bug"]
}

rule "ompi-ucx-lacks-threads" {
  match    = ["UCP worker does not support MPI_THREAD_MULTIPLE"]
  aside    = true
  degraded = true
  means    = "UCX was built without --enable-mt, so Open MPI does not use it for this program."
  possible = ["built-without-feature", "mpi-component-missing"]
}

rule "ompi-tcp-lost" {
  match = [
    "mca_btl_tcp_frag_recv: readv failed: {Connection timed out|No route to host}",
    "Unable to find reachable pairing between local and remote",
    "unable to send message ON SOCKET",
  ]
  last_resort = true
  means       = "Open MPI lost a TCP connection, or found no pair of interfaces for one."
  possible    = ["bootstrap-network", "unusable-transport-chosen", "link-unstable", "known-bug"]
}

rule "ompi-interfaces-unread" {
  match    = ["opal_ifinit: ioctl(SIOCGIF * failed"]
  aside    = true
  means    = "Open MPI could not read a network interface, as in some sandboxes."
  possible = ["bootstrap-network", "known-bug"]
}

rule "ompi-fork" {
  match    = ["\"fork()\" system call to create a child process. Open MPI is currently"]
  aside    = true
  means    = "The program forked with memory registered. Open MPI only warns of that."
  possible = ["fork-unsafe"]
}

rule "ompi-wrapper-moved" {
  match    = ["Error parsing data file mpi", "Cannot open configuration file * wrapper-data.txt"]
  means    = "Open MPI's compiler wrapper cannot find its own files, as when it was moved and OPAL_PREFIX is not set."
  possible = ["mpi-runtime-missing", "library-missing", "library-setting-wrong"]
}

rule "ompi-wrapper-lacks-compiler" {
  match    = ["wrapper compiler was unable to find the specified compiler"]
  means    = "The compiler that this MPI was built with is not installed. OMPI_CC names another."
  possible = ["cuda-toolchain-wrong", "library-missing", "mpi-runtime-missing"]
}

rule "mpi-not-linkable" {
  match       = ["Cannot {compile|link} MPI programs. Check your", "Could NOT find MPI{|_C|_CXX} (missing"]
  last_resort = true
  relays      = true
  means       = "A build found no MPI that it can compile and link with."
  possible    = ["library-missing", "cuda-toolchain-wrong", "library-unresolved"]
}

rule "launcher-of-another-mpi" {
  match  = ["unrecognized argument {allow-run-as-root|oversubscribe|mca}"]
  means  = "This mpirun is MPICH's or Intel's, and the command was written for Open MPI's."
  likely = ["mpi-launcher-mismatch"]
}

rule "pmix-not-listening" {
  match    = ["PMIx server's listener thread failed to start"]
  means    = "PMIx found no interface to listen on, or no usable folder for its socket."
  possible = ["bootstrap-network", "mpi-session-folder-unusable", "security-policy-denies", "known-bug"]
}

rule "ompi-memory-unbound" {
  match    = ["does NOT support binding memory to the process location"]
  aside    = true
  degraded = true
  means    = "Open MPI cannot bind memory here, as when it was built without libnuma. The job goes on."
  possible = ["library-missing", "built-without-feature", "security-policy-denies"]
}
