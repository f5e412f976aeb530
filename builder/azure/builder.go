// Package azure is the hpc-azure builder, which makes a gallery version on a VM without a GPU.
package azure

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/multistep"
	"github.com/hashicorp/packer-plugin-sdk/multistep/commonsteps"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/plugin/component"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/live"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
)

// Builder implements Packer's Builder.
type Builder struct {
	config Config
	// Only tests set these: their stacks install nothing, and their VMs run nothing.
	pin    func(context.Context, lock.Request) (lock.Pinned, error)
	engine func(live.Session) engine
}

// engine is what hpc-stack and hpc-seal do.
type engine interface {
	Apply(context.Context, lock.Pinned) error
	Seal(ctx context.Context, buildID string, key *signing.Key) (candidate.Candidate, error)
}

// ConfigSpec implements Packer's Builder.
func (b *Builder) ConfigSpec() hcldec.ObjectSpec { return b.config.FlatMapstructure().HCL2Spec() }

// Prepare implements Packer's Builder.
func (b *Builder) Prepare(raws ...any) (generated, warnings []string, err error) {
	if err := config.Decode(&b.config, &config.DecodeOpts{PluginType: "hpc-azure"}, raws...); err != nil {
		return nil, nil, err
	}
	err = b.config.prepare()
	return nil, b.config.plan.Warnings, err
}

// Run implements Packer's Builder.
func (b *Builder) Run(outer context.Context, ui packersdk.Ui, hook packersdk.Hook) (packersdk.Artifact, error) {
	// The resources expire after this, and a sweep may then take them.
	ctx, cancel := context.WithTimeoutCause(outer, b.config.BuildTimeout, fmt.Errorf("the build took more than %s\nRaise build_timeout.", b.config.BuildTimeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	state := new(multistep.BasicStateBag)
	state.Put("ui", ui)
	state.Put("hook", hook)
	output := &component.Output{Dir: b.config.OutputDirectory, Force: b.config.PackerForce}
	run := &build{Config: b.config, ui: ui, state: state, output: output, pin: b.pin, newEngine: b.engine, abort: abort}
	if run.pin == nil {
		run.pin = lock.Pin
	}
	steps := []multistep.Step{
		&stepCheck{output.Step("check", run.check, run.closeOutput)},
		&stepLock{output.Step("lock", run.lock, nil)},
		&stepLaunch{output.Step("launch", run.launch, run.cleanUp)},
		&stepApply{output.Step("apply", run.apply, nil)},
		// Unwrapped, since the SDK finds it by its type's name for -on-error=run-cleanup-provisioner.
		&commonsteps.StepProvision{},
		&stepSeal{output.Step("seal", run.seal, nil)},
		&stepCapture{output.Step("", run.capture, nil)},
	}
	commonsteps.NewRunnerWithPauseFn(steps, b.config.PackerConfig, ui, state).Run(ctx, state)
	run.leave()

	if !output.Kept {
		err := component.Failure(outer, state)
		if cause := context.Cause(ctx); cause != nil && outer.Err() == nil {
			err = exit.With(exit.Incomplete, cause)
		}
		return nil, errors.Join(err, output.RecordFailure(b.config.plan, err), run.left)
	}
	if run.left != nil {
		return nil, fmt.Errorf("the candidate is in %s, but %w", run.OutputDirectory, run.left)
	}
	return artifact.New(run.candidate, "A candidate, not yet validated: "+run.candidate.Azure.Version, run.candidate.Path())
}

// Packer's -debug and -on-error name a step by its type.
type (
	stepCheck   struct{ component.Step }
	stepLock    struct{ component.Step }
	stepLaunch  struct{ component.Step }
	stepApply   struct{ component.Step }
	stepSeal    struct{ component.Step }
	stepCapture struct{ component.Step }
)
