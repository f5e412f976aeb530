// Package local is the hpc-local builder, which makes a disk image on this host with no VM and no loop device.
package local

import (
	"context"
	"errors"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/multistep"
	"github.com/hashicorp/packer-plugin-sdk/multistep/commonsteps"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/plugin/component"
)

// Builder implements Packer's Builder.
type Builder struct{ config Config }

// ConfigSpec implements Packer's Builder.
func (b *Builder) ConfigSpec() hcldec.ObjectSpec { return b.config.FlatMapstructure().HCL2Spec() }

// Prepare implements Packer's Builder.
func (b *Builder) Prepare(raws ...any) (generated, warnings []string, err error) {
	if err := config.Decode(&b.config, &config.DecodeOpts{PluginType: "hpc-local"}, raws...); err != nil {
		return nil, nil, err
	}
	err = b.config.prepare()
	return nil, b.config.plan.Warnings, err
}

// Run implements Packer's Builder.
func (b *Builder) Run(ctx context.Context, ui packersdk.Ui, hook packersdk.Hook) (packersdk.Artifact, error) {
	state := new(multistep.BasicStateBag)
	state.Put("ui", ui)
	state.Put("hook", hook)
	output := &component.Output{Dir: b.config.OutputDirectory, Force: b.config.PackerForce}
	run := &build{Config: b.config, ui: ui, state: state, output: output}
	steps := []multistep.Step{
		&stepStart{output.Step("", run.start, run.cleanUp)},
		&stepLock{output.Step("lock", run.lock, nil)},
		&stepApply{output.Step("", run.apply, nil)},
		&stepOpen{output.Step("promise", run.open, nil)},
		// Unwrapped, since the SDK finds it by its type's name for -on-error=run-cleanup-provisioner.
		&commonsteps.StepProvision{},
		&stepRecall{output.Step("recall", run.recall, nil)},
		&stepFinish{run.unlessReused("finish", run.finish)},
		&stepInspect{run.unlessReused("inspect", run.inspect)},
		&stepDisk{run.unlessReused("disk", run.writeDisk)},
		&stepKeep{output.Step("", run.keep, nil)},
	}
	commonsteps.NewRunnerWithPauseFn(steps, b.config.PackerConfig, ui, state).Run(ctx, state)

	if !output.Kept {
		run.sayWhatIsLeft()
		err := component.Failure(ctx, state)
		return nil, errors.Join(err, output.RecordFailure(b.config.plan, err))
	}
	return artifact.New(run.candidate, "A candidate, not yet validated: "+run.candidate.Dir, run.candidate.DiskPath(), run.candidate.Path())
}

// Packer's -debug and -on-error name a step by its type.
type (
	stepStart   struct{ component.Step }
	stepLock    struct{ component.Step }
	stepApply   struct{ component.Step }
	stepOpen    struct{ component.Step }
	stepRecall  struct{ component.Step }
	stepFinish  struct{ component.Step }
	stepInspect struct{ component.Step }
	stepDisk    struct{ component.Step }
	stepKeep    struct{ component.Step }
)

func (b *build) unlessReused(name string, run func(context.Context) error) component.Step {
	return b.output.Step("", func(ctx context.Context) error {
		if b.reused {
			return nil
		}
		release, err := b.tree.TakeTurn(ctx, false)
		if err != nil {
			return err
		}
		defer release()
		return b.output.Timed(name, func() error { return run(ctx) })
	}, nil)
}
