package transfer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

type files = map[string]string

func TestDeviceFaults(t *testing.T) {
	const gpus, gpu0, nics = "devices/gpus", "devices/gpu0", "devices/nics"
	amdBusy := files{
		"sys/class/kfd/kfd/topology/nodes/2/properties": "location_id 6656\ndomain 0",
		"sys/class/kfd/kfd/topology/nodes/2/gpu_id":     "77", "sys/class/kfd/kfd/proc/4242/vram_77": "4096",
	}
	testFaults(t, []string{report.CheckDMABuf}, []fault{
		{name: "stub libcuda", machine: machine{faults: "cuInit=34"}, id: gpus, cause: "wrong-libcuda-first", status: exit.Image},
		{name: "no CUDA device", machine: machine{faults: "cuInit=100"}, id: gpus, cause: "gpu-not-visible", status: exit.Host},
		{name: "no HIP device", machine: machine{amd: true, faults: "hipInit=100"}, id: gpus, cause: "gpu-not-visible", status: exit.Host},
		{name: "never ready", machine: machine{faults: "cuInit=802"}, id: gpus, cause: "fabric-manager-not-running", says: "SYSTEM_NOT_READY (802), still after", status: exit.Image},
		{name: "driver mismatch", machine: machine{faults: "cuInit=803"}, id: gpus, cause: "driver-library-mismatch", status: exit.Image},
		{name: "compat package", machine: machine{faults: "cuInit=804"}, id: gpus, cause: "wrong-libcuda-first", status: exit.Image},
		{name: "another library by that name", machine: machine{libraries: files{"libcuda.so.1": "ucp"}}, id: gpus, cause: "library-version-wrong", says: "no cuInit", status: exit.Image},
		{name: "CUDA hangs", machine: machine{faults: "cuInit=hang"}, hangs: true, id: gpus, cause: "test-hung", says: "starting the GPU's API", status: exit.Host},
		{name: "CUDA crashes", machine: machine{faults: "cuInit=crash"}, id: gpus, cause: "library-crashed", says: "SIGSEGV", status: exit.Image},
		{name: "nouveau", machine: machine{files: files{firstGPU + "/driver": "->nouveau"}}, id: gpus, cause: "gpu-bound-to-other-driver", says: "nouveau", status: exit.Image},
		{name: "driver not up", machine: machine{faults: "cuInit=crash", files: files{"dev/nvidia-uvm": ""}}, id: gpus, says: "would load modules", status: exit.Incomplete},

		{name: "no context", machine: machine{faults: "context=214"}, id: gpu0, cause: "gpu-api-failed", status: exit.Host},
		{name: "memory corrupts", machine: machine{faults: "store.corrupt=1"}, id: gpu0, cause: "gpu-api-failed", says: "1 of 2097152 bytes are wrong", status: exit.Host},
		{name: "nothing is read back", machine: machine{faults: "load.drop=2097152"}, id: gpu0, cause: "gpu-api-failed", status: exit.Host},
		{name: "memory full", machine: machine{faults: "alloc=2"}, id: gpu0, says: "no free memory", status: exit.Incomplete},
		{name: "hidden GPU", machine: machine{gpus: 2, env: []string{"STANDIN_GPUS=" + gpuAddress(1)}}, id: gpu0, says: "does not show", status: exit.Incomplete},
		{name: "GeForce on an old driver", machine: machine{faults: "old-driver=1", env: []string{"STANDIN_MODEL=GeForce GTX 1080"}}, id: gpu0, cause: "gpu-lacks-gpudirect", status: exit.Host},
		{name: "busy", machine: machine{faults: "context=crash", env: []string{"STANDIN_BUSY=" + gpuAddress(0)}}, id: gpu0, says: "in use", status: exit.Incomplete},
		{name: "perhaps busy", machine: machine{faults: "nvml=9"}, id: gpu0, says: "unknown", status: exit.Incomplete},
		{name: "busy AMD", machine: machine{amd: true, files: amdBusy}, id: gpu0, says: "in use", status: exit.Incomplete},

		{name: "port down", machine: machine{files: files{firstPort + "/state": "2: INIT"}}, id: nics, cause: "port-not-active", says: "mlx5_0 is INIT", status: exit.Host},
		{name: "EFA", machine: machine{files: files{firstNIC + "/driver": "->efa"}}, id: nics, says: "EFA has no reliable", status: exit.Incomplete},
	})
}

func TestWaitsForTheFabricManager(t *testing.T) {
	t.Parallel()
	o := machine{faults: "not-ready=1"}.options(t, report.CheckDMABuf)
	var progress strings.Builder
	o.FabricManagerWait, o.Progress = 20*time.Second, &progress
	run(t, o).wantExit(exit.Passed, report.CheckDMABuf)
	if !strings.Contains(progress.String(), "waiting for the fabric manager") {
		t.Errorf("it did not say that it waited:\n%s", &progress)
	}
}

func TestFlagsLiftTheGuards(t *testing.T) {
	o := machine{env: []string{"STANDIN_BUSY=" + gpuAddress(0)}, files: files{"dev/nvidia-uvm": ""}}.options(t, report.CheckDMABuf)
	o.UseBusyGPUs, o.LoadModules = true, true
	run(t, o).wantExit(exit.Passed, report.CheckDMABuf)
}

func TestDeadInfiniBandBesideEthernetWarns(t *testing.T) {
	m := machine{nics: 2, roce: true, files: files{firstPort + "/link_layer": "InfiniBand", firstPort + "/state": "1: DOWN"}}
	o := m.options(t, report.CheckDMABuf)
	run(t, o).want("devices/nics", report.Warn, "port-not-active", "only Ethernet")
	o.Profile.LinkLayer = "InfiniBand"
	run(t, o).want("devices/nics", report.Fail, "port-not-active")
}

func TestProfile(t *testing.T) {
	for name, c := range map[string]struct {
		json, id string
		status   report.Status
		cause    string
	}{
		"pairs":        {`{"gpus": 1, "nics": 2, "pairs": [{"gpu": "gpu0", "nic": "` + nicAddress(1) + `"}]}`, "dma-buf/gpu0-mlx5_1", report.Pass, ""},
		"a lost GPU":   {`{"gpus": 8}`, "devices/gpus", report.Fail, "device-count-wrong"},
		"a lost NIC":   {`{"nics": 8}`, "devices/nics", report.Fail, "device-count-wrong"},
		"an alien NIC": {`{"pairs": [{"gpu": "gpu0", "nic": "mlx5_9"}]}`, "devices/pairs", report.Fail, "device-count-wrong"},
		"an alien GPU": {`{"pairs": [{"gpu": "gpu9", "nic": "mlx5_0"}]}`, "devices/pairs", report.Fail, "device-count-wrong"},
	} {
		t.Run(name, func(t *testing.T) {
			o := machine{nics: 2}.options(t, report.CheckDMABuf)
			var err error
			o.Profile, err = manifest.ReadProfile(writeFile(t, c.json))
			must(t, err)
			run(t, o).want(c.id, c.status, c.cause)
		})
	}
}

func TestBadProfilesAreUsageErrors(t *testing.T) {
	for _, text := range []string{``, `{"gpu": 8}`, `{"gpus": -1}`, `{"link_layer": "ib"}`, `{"pairs": [{"gpu": "gpu0"}]}`} {
		if _, err := manifest.ReadProfile(writeFile(t, text)); exit.Of(err) != exit.Usage {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func writeFile(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}
