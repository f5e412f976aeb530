package transfer

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/dotted"
	"github.com/hpcimage/packer-plugin-hpc/recipes/catalog/facts"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/gpu"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/task"
)

// doorbell is who would ring the NIC's doorbell.
type doorbell string

const (
	byGPU        doorbell = "GPU doorbell"
	byGDRCopy    doorbell = "CPU through gdrcopy"
	byHostMemory doorbell = "CPU through host memory"
	off          doorbell = "off"
)

// ibgda answers "is IBGDA really on?" for each GPU with its NIC.
func (p *prober) ibgda(ctx context.Context) []report.Check {
	own := where(p.pairs, func(on pair) bool { return !on.far && !p.isBroken(on.Port) })
	switch {
	case !p.tries(report.CheckIBGDA):
		return nil
	case p.node.GPUs[0].Vendor != node.NVIDIA:
		return []report.Check{skip(report.CheckIBGDA, "IBGDA needs an NVIDIA GPU")}
	case len(own) == 0:
		return []report.Check{skip(report.CheckIBGDA, p.whyNoPair())}
	}
	asked := task.IsOn(p.user.Getenv("NVSHMEM_IB_ENABLE_IBGDA"))
	return inRounds(own, func(on pair) report.Check {
		c := p.tryIBGDA(ctx, on)
		if !asked && c.Status != report.Fail && c.Status != report.Skip {
			c.Evidence += "\nA job has to set NVSHMEM_IB_ENABLE_IBGDA=1."
		}
		// Most nodes never use IBGDA, and are none the worse.
		if c.Status == report.Fail && p.Manifest == nil && !asked {
			c.Status, c.Evidence = report.Skip, c.Evidence+"\nNothing here asks for IBGDA."
		}
		return c
	})
}

func (p *prober) tryIBGDA(ctx context.Context, on pair) report.Check {
	id := report.CheckIBGDA + "/" + on.String()
	if on.Port.Driver != facts.NVSHMEM().NICDriver {
		return cause.NICNotMLX5.Fail(id, "%s: %s has the driver %s", off, on.Port.Name(), on.Port.Driver)
	}
	if filter := facts.NICFilterOf(p.versions[report.CheckNVSHMEM], p.user.Getenv("NVSHMEM_HCA_PREFIX")); !filter.Accepts(on.Port.Device) {
		return cause.RDMADeviceRenamed.Fail(id, "%s: NVSHMEM skips %s, because its name does not match %q", off, on.Port.Device, filter.Rule)
	}
	result := p.spec(id, on.task(task.IBGDA, "")).Run(ctx)
	if result.Failure != nil {
		c := p.here(on).failed(id, result)
		if c.Status == report.Fail {
			c.Evidence = fmt.Sprintf("%s: %s", off, c.Evidence)
		}
		return c
	}
	mode, why, reason := p.chooseDoorbell(result)
	met := fmt.Sprintf("%s: preconditions met as %s, with queues in GPU memory by %s. No NVSHMEM transfer ran", mode, p.user.Name, result.Path)
	switch {
	case mode == byGPU:
		return pass(id, "%s", met)
	case mode == off:
		return why.Fail(id, "%s: %s", off, reason)
	case p.Manifest == nil || p.Manifest.Expect.Doorbell == manifest.DoorbellAny:
		return why.Warn(id, "%s\nThe GPU does not ring it: %s", met, reason)
	default:
		return why.Fail(id, "%s, and the image promises the GPU doorbell: %s", mode, reason)
	}
}

// chooseDoorbell decides as NVSHMEM does, for which asking for "gpu" is the same as not asking.
func (p *prober) chooseDoorbell(result task.Result) (mode doorbell, why cause.Cause, reason string) {
	handler := cmp.Or(strings.ToLower(strings.TrimSpace(p.user.Getenv("NVSHMEM_IBGDA_NIC_HANDLER"))), "auto")
	why, reason = cause.IBGDAHandlerForced, "NVSHMEM_IBGDA_NIC_HANDLER is "+handler
	gdrcopy := result.GDRCopy
	switch handler {
	case "auto", "gpu":
		f := result.Doorbell
		if f == nil {
			return byGPU, cause.Cause{}, ""
		}
		why, reason = cause.DoorbellMappingFailed, f.Text
		if f.Kind == failure.Status && f.Code == gpu.NotPermitted {
			why = cause.IBGDADriverOptionsMissing
		}
	case "cpu":
		if !gdrcopy {
			return off, why, reason + ", and gdrcopy does not open"
		}
	case "cpu_host_memory":
		gdrcopy = false
	default:
		return off, why, reason + ", which NVSHMEM does not know"
	}
	switch version := p.versions[report.CheckNVSHMEM]; {
	case gdrcopy && !dotted.Below(version, facts.NVSHMEM().RingsByGDRCopy):
		return byGDRCopy, why, reason
	case !dotted.Below(version, facts.NVSHMEM().RingsByHostMemory):
		return byHostMemory, why, reason
	default:
		return off, why, fmt.Sprintf("%s, and NVSHMEM %s has no fallback here", reason, version)
	}
}
