# GPUDirect Storage.

rule "gds-unavailable" {
  match = [
    "{nvidia-fs.ko driver not loaded|nvidia-fs driver is not loaded}",
    "GPUDirect Storage not supported on current {file|platform}",
    "error validating nvidia-fs driver",
    "cuFile{DriverOpen|HandleRegister|BufRegister} * {failed|error}",
    "NVMe Driver not registered with nvidia-fs",
    "{cuFile initialization failed|cuFileRead returned error}",
  ]
  means    = "cuFile cannot move this file's data straight to the GPU."
  possible = ["gds-not-set-up", "modules-missing-for-kernel", "gpu-lacks-gpudirect"]
}
