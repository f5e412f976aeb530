# MIG, MPS and profilers.

rule "mig-unfit" {
  match = [
    "{No MIG devices associated with|migEnabled=true was not configured correctly|invalid MIG configuration}",
    "Unable to {create a GPU instance|enable MIG Mode|disable MIG Mode}",
    "{Error clearing MigConfig|mig.config.state' node label to 'failed|error setting MIGConfig|Error applying MIG configuration}",
    "{MIG mode is in pending enable state|has no MIG devices configured|more than one MIG device type present on node}",
    "{must be configured with the same migEnabled value|Invalid configuration detected for mig-strategy}",
  ]
  means    = "The GPU's MIG instances are absent or could not be changed."
  likely   = ["mig-misconfigured"]
  possible = ["gpu-busy", "known-bug"]
}

rule "gpu-not-reset" {
  match = [
    "The following GPUs could not be reset",
    "In use by another client",
    "NVVS has detected processes with graphics contexts",
  ]
  means    = "A process or a module, such as nvidia_drm, holds the GPU."
  possible = ["gpu-busy", "module-in-use"]
}

rule "mig-not-understood" {
  match = [
    "invalid literal for int() with base 10: 'MIG-",
    "NVML_SUCCESS == r INTERNAL ASSERT FAILED at * CUDACachingAllocator",
  ]
  means    = "The program took a MIG instance for a whole GPU. PyTorch does so when the instance's memory is full."
  possible = ["mig-lacks-feature", "known-bug", "mig-misconfigured"]
}

rule "nvml-query-forbidden" {
  match = [
    "{NVMLError_NoPermission|NVML_ERROR_NO_PERMISSION}",
    "error getting {device memory|memory info} * Insufficient Permissions",
  ]
  means    = "NVML refused a query, as it does for the whole GPU to a job that has a MIG instance."
  possible = ["mig-lacks-feature", "gpu-device-not-openable", "mig-misconfigured", "security-policy-denies"]
}

rule "gpu-counts-differ" {
  match    = ["device < num_gpus INTERNAL ASSERT FAILED"]
  means    = "NVML counts more GPUs than CUDA can use. A program that sets CUDA_VISIBLE_DEVICES too late does this too."
  possible = ["gpu-hardware-fault", "mig-misconfigured", "gpu-not-visible"]
}

rule "mps-failed" {
  match = [
    "{MPS client failed to connect|CUDA_ERROR_MPS_|MPS server is not ready|cudaErrorMps}",
    "{the MPS client has been terminated|remote procedural call between the MPS server|required to create MPS client have been exhausted}",
    "{Failed to start MPS daemon|failed to send command to MPS daemon|error waiting for MPS daemon|error checking MPS daemon health}",
    "Control * Server encountered a fatal exception",
  ]
  means    = "The program and the MPS server could not work together."
  possible = ["mps-server-unusable", "gpu-busy", "known-bug"]
}

rule "profiling-refused" {
  match  = ["{ERR_NVGPUCTRPERM|CUPTI_ERROR_INSUFFICIENT_PRIVILEGES}"]
  means  = "This user may not read the GPU's performance counters."
  likely = ["profiling-not-permitted"]
}

rule "profiler-taken" {
  match    = ["Profiling failed because a driver resource", "The third-party Profiling module returned an unrecoverable error"]
  means    = "The GPU's performance counters could not be had."
  possible = ["profiler-in-use", "profiling-not-permitted", "known-bug"]
}

rule "profiler-not-started" {
  match       = ["CUPTI initialization failed", "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"]
  last_resort = true
  means       = "The profiler could not attach to the GPU, and the trace will lack its kernels."
  possible    = ["library-version-wrong", "profiler-in-use", "profiling-not-permitted"]
}
