package transfer

import (
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

const onIBGDA = "ibgda/gpu0-mlx5_0"

var withIBGDA = []string{report.CheckNVSHMEM, report.CheckIBGDA}

// Run as root, the cases with no-override also show that the test gave up CAP_SYS_ADMIN.
func TestIBGDAModes(t *testing.T) {
	for name, c := range map[string]struct {
		machine
		status      report.Status
		cause, says string
	}{
		"GPU":                   {machine{}, report.Pass, "", "GPU doorbell: preconditions met"},
		"GPU by BlueFlame":      {machine{faults: "no-dedicated-uar=1"}, report.Pass, "", "GPU doorbell"},
		"queues by peermem":     {machine{faults: "umem-dma-buf=95"}, report.Pass, "", "by peermem"},
		"dma-buf turned off":    {machine{env: []string{"NVSHMEM_IB_DISABLE_DMABUF=1"}}, report.Pass, "", "by peermem"},
		"gdrcopy":               {machine{faults: "no-override=1"}, report.Warn, "ibgda-driver-options-missing", "CPU through gdrcopy"},
		"gpu forces nothing":    {machine{faults: "no-override=1", env: []string{"NVSHMEM_IBGDA_NIC_HANDLER=gpu"}}, report.Warn, "ibgda-driver-options-missing", "CPU through gdrcopy"},
		"host memory":           {machine{faults: "no-override=1 gdr_open=2"}, report.Warn, "ibgda-driver-options-missing", "CPU through host memory"},
		"gdrcopy turned off":    {machine{faults: "no-override=1", env: []string{"NVSHMEM_DISABLE_GDRCOPY=true"}}, report.Warn, "ibgda-driver-options-missing", "CPU through host memory"},
		"host memory by choice": {machine{env: []string{"NVSHMEM_IBGDA_NIC_HANDLER=cpu_host_memory"}}, report.Warn, "ibgda-handler-forced", "CPU through host memory"},
		"no fallback yet":       {machine{faults: "no-override=1 gdr_open=2", env: []string{"STANDIN_NVSHMEM=3.3.9"}}, report.Fail, "ibgda-driver-options-missing", "off"},
		"cpu without gdrcopy":   {machine{faults: "gdr_open=2", env: []string{"NVSHMEM_IBGDA_NIC_HANDLER=cpu"}}, report.Fail, "ibgda-handler-forced", "off"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := c.options(t, withIBGDA...)
			o.Manifest.Expect.Doorbell = manifest.DoorbellAny
			run(t, o).want(onIBGDA, c.status, c.cause, c.says)
		})
	}
}

func TestIBGDAFaults(t *testing.T) {
	testFaults(t, withIBGDA, []fault{
		{name: "a fallback breaks the promise", machine: machine{faults: "no-override=1"}, id: onIBGDA, cause: "ibgda-driver-options-missing", says: "promises the GPU doorbell", status: exit.Image},
		{name: "the platform refuses", machine: machine{faults: "doorbell=304"}, id: onIBGDA, cause: "doorbell-mapping-failed", status: exit.Host},
		{name: "not mlx5", machine: machine{files: files{firstNIC + "/driver": "->bnxt_en"}}, id: onIBGDA, cause: "nic-not-mlx5", status: exit.Host},
		{name: "name filtered", machine: machine{env: []string{"NVSHMEM_HCA_PREFIX=ibp"}}, id: onIBGDA, cause: "rdma-device-renamed", status: exit.Image},
		{name: "no DEVX", machine: machine{faults: "devx=95"}, id: onIBGDA, cause: "rdma-userspace-kernel-mismatch", says: "off", status: exit.Image},
		{name: "no masked atomics", machine: machine{faults: "no-masked-atomics=1"}, id: onIBGDA, cause: "nic-lacks-atomics", status: exit.Host},
		{name: "no DC atomics", machine: machine{faults: "no-dc-atomics=1"}, id: onIBGDA, cause: "nic-lacks-atomics", status: exit.Host},
		{name: "no transport", machine: machine{libraries: files{"nvshmem_transport_ibgda.so.4": ""}}, id: "nvshmem/library", cause: "library-missing", says: "ibgda", status: exit.Image},
	})
}

func TestIBGDAThatNobodyAsksForIsNoFault(t *testing.T) {
	run(t, machine{faults: "devx=95"}.options(t)).want(onIBGDA, report.Skip, "rdma-userspace-kernel-mismatch", "off", "Nothing here asks")
}

func TestGDRCopyFaults(t *testing.T) {
	const id = "gdrcopy/gpu0"
	testFaults(t, []string{report.CheckGDRCopy}, []fault{
		{name: "no module", machine: machine{faults: "gdr_open=2"}, id: id, cause: "gdrdrv-not-loaded", status: exit.Image},
		{name: "no device file", machine: machine{faults: "gdr_open=2", files: files{"sys/module/gdrdrv/version": "2.6"}}, id: id, cause: "gdrdrv-device-node-missing", status: exit.Image},
		{name: "served by a dma-buf", machine: machine{faults: "gdr-by-dma-buf=1"}, id: id, cause: "gdrdrv-not-loaded", says: "dma-buf", status: exit.Image},
		{name: "no pin", machine: machine{faults: "gdr_pin_buffer=22"}, id: id, cause: "gdrcopy-failed", status: exit.Image},
		{name: "writes are lost", machine: machine{faults: "gdr-to.drop=64"}, id: id, cause: "gdrcopy-failed", says: "64 of", status: exit.Image},
		{name: "reads are wrong", machine: machine{faults: "gdr-from.corrupt=1"}, id: id, cause: "gdrcopy-failed", says: "1 of", status: exit.Image},
	})
}
