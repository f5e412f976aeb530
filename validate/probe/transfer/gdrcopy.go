package transfer

import (
	"context"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/task"
)

// gdrcopy has the CPU write and read each GPU's memory through a mapping. It needs no NIC.
func (p *prober) gdrcopy(ctx context.Context) []report.Check {
	switch {
	case !p.tries(report.CheckGDRCopy):
		return nil
	case p.node.GPUs[0].Vendor != node.NVIDIA:
		return []report.Check{skip(report.CheckGDRCopy, "gdrcopy needs an NVIDIA GPU")}
	case len(p.gpus) == 0:
		return []report.Check{skip(report.CheckGDRCopy, noUsableGPU)}
	}
	return sideBySide(p.gpus, func(d device) report.Check {
		id := report.CheckGDRCopy + "/" + d.Name
		result := p.spec(id, task.Task{Kind: task.GDRCopy, GPU: d.GPU}).Run(ctx)
		switch f := result.Failure; {
		// Many packages bring the library along, on nodes that never meant to have the module.
		case f != nil && f.Step == failure.OpenGDRCopy && p.Manifest == nil && !p.node.GDRDrv:
			return skip(id, "gdrcopy is not set up: "+f.Text)
		case f != nil:
			return p.here(pair{device: d}).failed(id, result)
		case result.Path != task.DMABuf:
			return pass(id, "gdrcopy %s, served by gdrdrv: as %s, %s", result.Version, p.user.Name, compared)
		case p.Manifest == nil:
			return pass(id, "gdrcopy %s, served by a dma-buf and not by gdrdrv: as %s, %s", result.Version, p.user.Name, compared)
		default:
			return cause.GDRDrvNotLoaded.Fail(id, "gdrcopy %s was served by a dma-buf, and the image promises gdrdrv", result.Version)
		}
	})
}
