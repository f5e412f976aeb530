package cause

// The machine around the GPUs.
var (
	GPUOverheats = gpus.ofHost("gpu-overheats", "log",
		"A GPU gets so hot that it slows down or shuts off.",
		"drain the node, and have its fans, airflow or liquid cooling repaired").
		toldBy("nvidia-smi -q -d TEMPERATURE,PERFORMANCE || amd-smi metric -t # under load; near the slowdown temperature: this cause")
	GPULacksPower = gpus.ofHost("gpu-lacks-power", "log",
		"A GPU does not get the power that it draws: a cable is loose, or the supply is too weak or has failed.",
		"have the cables and supplies checked; until then lower the limit with `nvidia-smi -pl`").
		toldBy("nvidia-smi -q | grep 'Power Brake'; sudo ipmitool sel elist | grep -i power # or if a lower power limit mends it: this cause")
	HostMemoryFault = gpus.ofHost("host-memory-fault", "log",
		"One of the machine's own memory modules is failing.",
		"drain the node, and have the DIMM that the log names replaced").
		toldBy("grep . /sys/devices/system/edac/mc/mc*/[cu]e_count; sudo ipmitool sel elist | grep -i memory # a count that grows: this cause")
	HostCPUFault = gpus.ofHost("host-cpu-fault", "log",
		"A CPU or the mainboard reports a machine check that is not from memory.",
		"update the firmware and microcode; if it recurs, report the node to its provider").
		toldBy("sudo ras-mc-ctl --errors; sudo ipmitool sel elist | grep -i -E 'processor|cpu'")
	StorageFault = libraries.ofHost("storage-fault", "log",
		"A disk has failed, or the server of a network file system does not answer.",
		"replace the disk or bring the server back, then check and mount the file system again").
		toldBy("sudo dmesg | grep -E 'I/O error|nvme|nfs:|Lustre' | tail; findmnt -O ro")
)
