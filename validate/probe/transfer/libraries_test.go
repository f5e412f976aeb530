package transfer

import (
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

func twoGPUs(faults string, env ...string) machine { return machine{gpus: 2, faults: faults, env: env} }

func TestNCCLFaults(t *testing.T) {
	const id = "nccl/gpu0-gpu1"
	testFaults(t, []string{report.CheckDMABuf, report.CheckNCCL}, []fault{
		{name: "sockets", machine: twoGPUs("", "STANDIN_RECEIVE=NET/Socket/0"), id: id, cause: "nccl-avoids-rdma", says: "NET/Socket/0", status: exit.Image},
		{name: "receives in host memory", machine: twoGPUs("capability=70", "STANDIN_RECEIVE=NET/IB/0"), id: id, cause: "nccl-avoids-gpudirect", status: exit.Image},
		{name: "sends from host memory", machine: twoGPUs("", "STANDIN_SEND=NET/IB/0"), id: id, cause: "nccl-avoids-gpudirect", status: exit.Image},
		{name: "a silent log", machine: twoGPUs("silent=1"), id: id, says: "does not show", status: exit.Incomplete},
		{name: "a wrong sum", machine: twoGPUs("sum.corrupt=1"), id: id, cause: "library-failed", says: "are wrong", status: exit.Image},
		{name: "one rank fails while the other waits", machine: twoGPUs("ncclCommInitRank=2"), id: id, cause: "library-failed", says: "NCCL WARN the last rank", status: exit.Image},
		{name: "hang", machine: twoGPUs("ncclAllReduce=hang"), hangs: true, id: id, cause: "test-hung", status: exit.Host},
		{name: "one rank proves nothing", id: "nccl/transfer", says: "one rank ran", status: exit.Incomplete},
		{name: "one rank fails", machine: machine{faults: "ncclCommInitRank=2"}, id: "nccl/gpu0", cause: "library-failed", status: exit.Image},
	})
}

func TestVoltaMaySendFromHostMemory(t *testing.T) {
	o := twoGPUs("capability=70", "STANDIN_SEND=NET/IB/0").options(t, report.CheckPeermem, report.CheckNCCL)
	run(t, o).want("nccl/gpu0-gpu1", report.Pass, "", "GDRDMA")
}

func TestUCXFaults(t *testing.T) {
	const id = "ucx/gpu0-gpu1"
	testFaults(t, []string{report.CheckDMABuf, report.CheckUCX}, []fault{
		{name: "TCP", machine: twoGPUs("", "STANDIN_LANES=tcp/eth0"), id: id, cause: "ucx-avoids-rdma", says: "tcp/eth0", status: exit.Image},
		{name: "host memory", machine: twoGPUs("", "STANDIN_PROTOCOL=software emulation"), id: id, cause: "ucx-avoids-gpudirect", status: exit.Image},
		{name: "built without CUDA", machine: twoGPUs("ucx-host-only=1"), id: id, cause: "ucx-lacks-gpu-support", status: exit.Image},
		{name: "built without CUDA, on one GPU", machine: machine{faults: "ucx-host-only=1"}, id: "ucx/gpu0", cause: "ucx-lacks-gpu-support", status: exit.Image},
		{name: "a silent log", machine: twoGPUs("silent=1"), id: id, says: "does not show", status: exit.Incomplete},
		{name: "wrong bytes", machine: twoGPUs("put.corrupt=1"), id: id, cause: "library-failed", says: "are wrong", status: exit.Image},
		{name: "no start", machine: twoGPUs("ucp_init=-3"), id: id, cause: "library-failed", says: "(-3)", status: exit.Image},
		{name: "not the pinned version", machine: twoGPUs("", "STANDIN_UCX=1.18.1"), id: "ucx/library", cause: "library-version-wrong", says: "pins 1.20.1", status: exit.Image},
		{name: "promised and absent", machine: machine{libraries: files{"libnvshmem_host.so.3": ""}}, promises: []string{report.CheckNVSHMEM}, id: "nvshmem/library", cause: "library-missing", status: exit.Image},
	})
}

func TestAHostOnlyUCXThatNobodyPromisedOnlyWarns(t *testing.T) {
	found := run(t, machine{nics: -1, faults: "ucx-host-only=1"}.options(t))
	found.want("ucx/gpu0", report.Warn, "ucx-lacks-gpu-support")
	found.wantExit(exit.Incomplete)
}

func TestLibrariesAreNotBlamedForTheHost(t *testing.T) {
	found := run(t, twoGPUs("from-gpu=4", "STANDIN_RECEIVE=NET/Socket/0").options(t, report.CheckDMABuf, report.CheckNCCL))
	found.want("nccl/transfer", report.Skip, "", "plain verbs")
	found.wantExit(exit.Host)
}
