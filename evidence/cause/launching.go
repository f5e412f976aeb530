package cause

// What ranks need of a node to start and to find each other.
var (
	HostnameUnresolved = libraries.ofHost("hostname-unresolved", "log",
		"A node's name does not resolve, or resolves to a loopback address that the other nodes cannot use.",
		"give each node's name its real address in DNS or /etc/hosts, in place of a line for 127.0.1.1").
		toldBy(`getent hosts "$(hostname)" PEER # no line, or 127.x: this cause`)
	PortInUse = libraries.ofHost("port-in-use", "log",
		"Another process, often of an earlier job, has the TCP port that the job listens on.",
		"end that process, or give each job a port of its own").
		toldBy("sudo ss -ltnp # a process that is not of this job on its port: this cause")
	ProxyBetweenRanks = libraries.ofImage("proxy-between-ranks", "log",
		"The ranks' own gRPC or HTTP connections go to a web proxy, which does not reach the nodes.",
		"list the nodes in no_proxy, or unset http_proxy and https_proxy for the job").
		toldBy("env | grep -i _proxy # run it inside the job; if it runs without them: this cause")
	CPUBindingRefused = libraries.ofHost("cpu-binding-refused", "log",
		"The launcher binds ranks to CPUs that the job's cgroup or container does not have.",
		"start it with `--bind-to none` or `--cpu-bind=none`, and unset the SLURM_CPU_BIND variables of an outer job").
		toldBy("grep Cpus_allowed_list /proc/self/status; nproc --all; env | grep CPU_BIND # run it inside the job")
	MPISessionFolderUnusable = libraries.ofHost("mpi-session-folder-unusable", "log",
		"The ranks cannot make or open the launcher's files in TMPDIR or Slurm's spool, as in a container that lacks the folder.",
		"point TMPDIR at a short local path that the launcher and the container share, or set PMIX_MCA_gds=hash").
		toldBy(`env | grep TMPDIR; ls -ld "${PMIX_SERVER_TMPDIR:-${TMPDIR:-/tmp}}" # run it as a rank; absent or closed: this cause`)
	ShmRemoved = libraries.ofImage("shm-removed", "log",
		"systemd-logind or an epilog deletes a running job's files in /dev/shm, as when its user logs out.",
		"set RemoveIPC=no in logind.conf, and let an epilog clean up only after a user's last job").
		toldBy("busctl get-property org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager RemoveIPC # true: this cause")
	HostNUMAUnusable = libraries.ofHost("host-numa-unusable", "log",
		"NCCL cannot allocate host memory by NUMA node, as in Docker without SYS_NICE and in some VMs.",
		"set NCCL_CUMEM_HOST_ENABLE=0, give the container SYS_NICE, or use NCCL 2.26.5 or later").
		toldBy("numactl --show # run it inside the job; if the job runs with NCCL_CUMEM_HOST_ENABLE=0: this cause")
	HugePagesExhausted = libraries.ofHost("huge-pages-exhausted", "log",
		"The node or the pod has too few huge pages for the network library's buffers.",
		"raise vm.nr_hugepages and the pod's hugepages-2Mi, or set FI_EFA_USE_HUGE_PAGE=0").
		toldBy("grep HugePages_ /proc/meminfo # while the job runs; none free: this cause")
	NetPluginUnsuited = libraries.ofImage("net-plugin-unsuited", "log",
		"NCCL loads a network or tuner plugin that is meant for another machine or NCCL, or lacks the plugin's settings.",
		"source the plugin's settings and use the NCCL that it comes with, or set NCCL_NET_PLUGIN=none and NCCL_TUNER_PLUGIN=none").
		toldBy(`ldconfig -p | grep -E 'libnccl-(net|tuner)'; echo "$LD_LIBRARY_PATH" # if the job runs without the plugins: this cause`)
	FolderNotShared = libraries.ofHost("folder-not-shared", "log",
		"A node lacks the job's working folder or program, because a shared file system is not mounted there.",
		"mount it at the same path on every node, before the scheduler starts").
		toldBy(`ssh PEER findmnt -T "$PWD" # no such folder, or another source than here: this cause`)
	FileLocksUnsupported = libraries.ofHost("file-locks-unsupported", "log",
		"The shared file system is mounted without the locks that MPI-IO and HDF5 take.",
		"mount Lustre with flock, or NFS with its lock service running").
		toldBy("flock ./lock-test true; findmnt -T . # run it in the job's folder; an error: this cause")
	CPUTopologyWrong = libraries.ofHost("cpu-topology-wrong", "log",
		"The firmware, the hypervisor or the kernel describes the CPUs and their caches in a way that contradicts itself.",
		"update the BIOS or the kernel, or set HWLOC_COMPONENTS=x86").
		toldBy("lstopo-no-graphics >/dev/null # a warning: this cause")
	PortsExhausted = libraries.ofHost("ports-exhausted", "log",
		"The node has no local TCP port left, because connections are opened faster than closed ones expire.",
		"reuse connections, widen net.ipv4.ip_local_port_range, and set net.ipv4.tcp_tw_reuse=1").
		toldBy("ss -s; sysctl net.ipv4.ip_local_port_range # about as many in timewait as the range has: this cause")
	StackLimitUnsafe = libraries.ofImage("stack-limit-unsafe", "log",
		"The job's stack limit is unlimited or small, so NCCL's threads get too little stack to search a large topology.",
		"run the job with `ulimit -s 8192`, or use a later NCCL").
		toldBy("ulimit -s # run it inside the job; unlimited gives each thread only 2 MiB")
)
