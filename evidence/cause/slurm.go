package cause

// Slurm and MUNGE.
var (
	SlurmNodeSpecWrong = libraries.ofImage("slurm-node-spec-wrong", "log",
		"slurm.conf gives the node more memory or CPUs than it has, or another name.",
		"copy the node's line from `slurmd -C`, leave some memory to spare, and resume the node").
		toldBy(`slurmd -C; scontrol show node "$(hostname -s)" # they differ: this cause`)
	SlurmConfUnusable = libraries.ofImage("slurm-conf-unusable", "log",
		"Slurm finds no slurm.conf, or one with a key, user or folder that this release or this node lacks.",
		"give every node the controller's slurm.conf, and make the users and folders that it names").
		toldBy(`sudo timeout 5 slurmd -D -v; md5sum "${SLURM_CONF:-/etc/slurm/slurm.conf}" # compare the controller's`)
	SlurmCgroupWrong = libraries.ofImage("slurm-cgroup-wrong", "log",
		"slurmd cannot use this node's cgroups: it has no plugin for their version, or lacks D-Bus or the right to write them.",
		"use Slurm 22.05 or later, built with the D-Bus and BPF headers, on cgroup v2 alone; or set CgroupPlugin in cgroup.conf").
		toldBy("stat -fc %T /sys/fs/cgroup; find /usr/lib* /usr/local/lib /opt -name 'cgroup_v?.so' # cgroup2fs needs cgroup_v2.so")
	SlurmPluginUnusable = libraries.ofImage("slurm-plugin-unusable", "log",
		"A plugin of Slurm's, such as pyxis, is absent on this node or was built for another release.",
		"build it against the installed Slurm, and install it on the login and compute nodes").
		toldBy("srun --version; srun --help >/dev/null; cat /etc/slurm/plugstack.conf # the second names a plugin that does not load")
	SlurmDaemonUnreachable = libraries.ofHost("slurm-daemon-unreachable", "log",
		"slurmctld, slurmdbd or a node's slurmd is not running, or its port is closed.",
		"start it, read its log if it stops again, and open the ports of slurm.conf between the nodes").
		toldBy("scontrol ping; systemctl status slurmctld slurmd # DOWN or failed: this cause")
	SlurmScriptFailed = libraries.ofImage("slurm-script-failed", "log",
		"A prolog or epilog is missing or has failed, so Slurm drained the node.",
		"mend the script that slurmd's log names, and resume the node").
		toldBy("scontrol show config | grep -iE '^(task)?(pro|epi)log '; sinfo -R # then run each as root")
	MungeNotWorking = libraries.ofImage("munge-not-working", "log",
		"munged is not running, or the nodes have different keys or user IDs.",
		"give every node one munge.key, owned by munge with mode 0400, and the same user IDs; then restart munged").
		toldBy("munge -n | ssh PEER unmunge # anything but Success, Expired or Rewound: this cause")
	ClocksDiffer = libraries.ofHost("clocks-differ", "log",
		"The nodes' clocks are so far apart that their credentials are refused.",
		"run chrony or another time service on every node").
		toldBy("date +%s; ssh PEER date +%s; timedatectl show -p NTPSynchronized # minutes apart: this cause")
	SlurmStateStale = libraries.ofImage("slurm-state-stale", "log",
		"The controller's saved state is another cluster's or an unsupported release's, or is cut short.",
		"keep StateSaveLocation out of the image, and upgrade through supported releases; to start afresh, move that folder aside and lose its jobs").
		toldBy(`sudo timeout 5 slurmctld -D -v; grep -iE "^(ClusterName|StateSaveLocation)" /etc/slurm/slurm.conf # compare the clustername file there`)
	SlurmDatabaseUnusable = libraries.ofHost("slurm-database-unusable", "log",
		"slurmdbd cannot use its database: the server is down, refuses its login, or has a schema that it cannot convert.",
		"start MariaDB or MySQL first, and grant the StorageUser of slurmdbd.conf all rights on StorageLoc").
		toldBy("sudo timeout 5 slurmdbd -D -v; systemctl status mariadb mysql")
)
