package cause

// How NICs are set up and handed to jobs.
var (
	RDMANamespaceWrong = rdma.ofHost("rdma-namespace-wrong", "log",
		"The container has a RoCE device without its network interface, so it has no GID; or RDMA's namespace mode does not suit the device plugin.",
		"use the host's network, or give the pod a macvlan or SR-IOV interface on that NIC; set `rdma system set netns` as the plugin asks").
		toldBy("rdma system; rdma link; ip -br address # run it inside the job; a link with no netdev: this cause")
	RDMAResourceNotOffered = rdma.ofHost("rdma-resource-not-offered", "log",
		"Kubernetes' device plugin for RDMA or EFA is not running, selects no NIC, or offers another name than the pod asks for.",
		"run the plugin on the GPU nodes, correct its selectors, and ask for the resource by the name that the node shows").
		toldBy("kubectl describe node NODE | grep -E 'rdma/|/efa|hostdev' # absent or 0: this cause")
	SRIOVUnavailable = rdma.ofHost("sriov-unavailable", "log",
		"The NIC cannot make virtual functions: SR-IOV is off in its firmware or the machine's, or they get no addresses.",
		"turn SR-IOV on in both, set NUM_OF_VFS with `mlxconfig`, and boot with pci=realloc").
		toldBy("grep . /sys/class/infiniband/*/device/sriov_{total,num}vfs; sudo dmesg | grep -i sr.iov")
	NICFirmwareUnsuitable = rdma.ofHost("nic-firmware-unsuitable", "log",
		"The NIC's firmware is older than its driver or a library needs, or is set up without a feature that they use.",
		"install the firmware that this OFED's release notes name, and compare `mlxconfig query` with a node that works").
		toldBy("cat /sys/class/infiniband/*/fw_ver; sudo dmesg | grep syndrome # a refused command, and other firmware than on a node that works")
	OFEDUnsuitedToSystem = rdma.ofImage("ofed-unsuited-to-system", "log",
		"This OFED's packages were built for another distribution or kernel.",
		"take the OFED for this system, and install it with --add-kernel-support or through DKMS").
		toldBy("ofed_info -s; uname -r; modinfo -n mlx5_ib # a module outside updates/ or extra/ is the kernel's own")
	SHARPUnavailable = rdma.ofHost("sharp-unavailable", "log",
		"The switches give the job no SHARP tree: the fabric has none, its manager is not running, or other jobs hold them.",
		"start sharp_am beside the subnet manager, or set NCCL_COLLNET_ENABLE=0 and HCOLL_ENABLE_SHARP=0").
		toldBy("sharp_hello -d mlx5_0:1 # if it fails, and the job runs with NCCL_COLLNET_ENABLE=0: this cause")
	SlingshotQueuesTooSmall = rdma.ofImage("slingshot-queues-too-small", "log",
		"The job has more messages under way than the Slingshot NIC can match or queue with these settings.",
		"set FI_CXI_RX_MATCH_MODE=hybrid or software, and raise FI_CXI_DEFAULT_CQ_SIZE").
		toldBy("env | grep ^FI_CXI # if the job runs with FI_CXI_RX_MATCH_MODE=software: this cause")
)
