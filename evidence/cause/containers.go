package cause

// How a container gets its GPU, and loses it.
var (
	ContainerLosesGPUOnReload = gpus.ofImage("container-loses-gpu-on-reload", "log",
		"A running container loses its GPUs when systemd reloads or its limits change, since only NVIDIA's hook had allowed them.",
		"restart the container; to prevent it, give GPUs through CDI, or run `nvidia-ctk system create-dev-char-symlinks --create-all` at boot").
		toldBy("journalctl -b _PID=1 | grep Reloading # on the host; if a new container works: this cause")
	ContainerHoldsDriverFiles = gpus.ofImage("container-holds-driver-files", "log",
		"The container does not start, because its image has files where the toolkit must mount the host's driver.",
		"build the image without the driver's packages and without the nvidia runtime, or delete those files from it").
		toldBy("docker run --rm --runtime=runc IMAGE find /usr -name 'libnvidia-ml.so*' -o -name nvidia-smi # any file: this cause")
	DriverCapabilityMissing = gpus.ofImage("driver-capability-missing", "log",
		"The driver's video or graphics libraries are absent: the container did not ask for them, or the host has a headless driver.",
		"add video or graphics to NVIDIA_DRIVER_CAPABILITIES, and install the driver's encode, decode and GL packages on the host").
		toldBy(`echo "$NVIDIA_DRIVER_CAPABILITIES"; ldconfig -p | grep -E 'nvcuvid|nvidia-encode|EGL_nvidia' # inside the job, then on the host`)
	CDISpecStale = gpus.ofImage("cdi-spec-stale", "log",
		"The CDI specification names files or devices of an earlier driver or boot.",
		"delete the old one in /etc/cdi and run `nvidia-ctk cdi generate` again, or enable nvidia-cdi-refresh").
		toldBy("grep -ho 'libcuda.so.[0-9.]*' /etc/cdi/* /var/run/cdi/* | sort -u; cat /sys/module/nvidia/version # they differ: this cause")
	ContainerCgroupsUnusable = gpus.ofImage("container-cgroups-unusable", "log",
		"NVIDIA's hook cannot write the container's device rules, as under a rootless engine, in LXC, or with cgroup v2 before toolkit 1.8.",
		"give GPUs through CDI, or set no-cgroups = true in /etc/nvidia-container-runtime/config.toml and pass the devices").
		toldBy("stat -fc %T /sys/fs/cgroup; cat /proc/self/uid_map; nvidia-container-cli --version")
	PersistencedNotRunning = gpus.ofImage("persistenced-not-running", "log",
		"nvidia-persistenced does not run, and a container or a tool needs it or its socket.",
		"run `systemctl enable --now nvidia-persistenced` and read its journal").
		toldBy("systemctl status nvidia-persistenced; ls -l /run/nvidia-persistenced/socket")
	DevicePluginNotReady = gpus.ofHost("device-plugin-not-ready", "log",
		"Kubernetes' device plugin or DRA driver for GPUs does not run on the node, or has not registered with the kubelet.",
		"let its pod tolerate the node's taints, restart it, and start jobs only once the node offers GPUs").
		toldBy("kubectl get pods -A -o wide | grep -E 'device-plugin|kubelet-plugin' # none that is ready on this node: this cause")
)
