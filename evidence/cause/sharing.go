package cause

// GPUs that are divided, shared or watched.
var (
	GPUBindingBlocksIPC = gpus.ofHost("gpu-binding-blocks-ipc", "log",
		"Each rank is confined to its own GPU, as by Slurm's --gpus-per-task, so it cannot open the memory of a rank beside it.",
		"let each rank see all the job's GPUs on its node, as with --gpu-bind=none, and have it choose one").
		toldBy("srun nvidia-smi -L # with the job's options; one GPU for each rank: this cause")
	MIGLacksFeature = gpus.ofHost("mig-lacks-feature", "log",
		"The job has a MIG instance, and needs a whole GPU's index, peer access or answers from NVML.",
		"give it a whole GPU, or use a release of the program that knows MIG").
		toldBy("nvidia-smi -L # run it inside the job; a MIG device: this cause")
	MPSServerUnusable = gpus.ofHost("mps-server-unusable", "log",
		"The MPS server does not start, has stopped, is full, or serves another user or IPC namespace.",
		"restart the control daemon, and give its clients its user, its /dev/shm and its CUDA_MPS_PIPE_DIRECTORY").
		toldBy(`echo get_server_list | nvidia-cuda-mps-control; tail "${CUDA_MPS_LOG_DIRECTORY:-/var/log/nvidia-mps}"/*.log`)
	GPULacksFeature = gpus.ofHost("gpu-lacks-feature", "log",
		"The GPU is of a generation without the number format or the instructions that the job asks for, such as FP8.",
		"choose a format and a backend that this GPU has, or a newer GPU").
		toldBy("nvidia-smi --query-gpu=name,compute_cap --format=csv # lower than the message asks for: this cause")
	ProfilingNotPermitted = gpus.ofImage("profiling-not-permitted", "log",
		"The driver keeps the GPU's performance counters for administrators.",
		"set NVreg_RestrictProfilingToAdminUsers=0 for nvidia and reboot, or give the container CAP_SYS_ADMIN").
		toldBy("grep RmProfilingAdminOnly /proc/driver/nvidia/params # 1: this cause")
	ProfilerInUse = gpus.ofHost("profiler-in-use", "log",
		"Another tool, usually DCGM, holds the GPU's performance counters.",
		"run `dcgmi profile --pause`, or stop the other profiler").
		toldBy("pgrep -a 'nv-hostengine|dcgm-exporter|ncu|nsys' # on the host")
	DCGMNotRunning = gpus.ofImage("dcgm-not-running", "log",
		"DCGM's host engine does not run, or cannot be reached at that address.",
		"run `systemctl enable --now nvidia-dcgm`, and open port 5555 to a client elsewhere").
		toldBy("systemctl status nvidia-dcgm; dcgmi discovery -l")
	DCGMModuleMissing = gpus.ofImage("dcgm-module-missing", "log",
		"One of DCGM's modules, usually profiling, is not installed or does not support this GPU.",
		"install all of DCGM's packages for this CUDA, in a release that knows the GPU, or leave out the fields that need the module").
		toldBy("dcgmi modules -l # Failed to load: this cause")
)
