// Package azure is the hpc-azure builder, which makes a gallery version on a VM without a GPU.
package azure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder"
	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/live"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
)

// Runner runs the stages, and the template's provisioners among them.
type Runner interface {
	builder.Runner
	// Connect logs in to the VM, for the provisioners and the builder alike.
	Connect(ctx context.Context, vm *azure.VM, timeout time.Duration) (live.Connection, error)
}

// Engine is what hpc-stack and hpc-seal do.
type Engine interface {
	Apply(context.Context, lock.Pinned) error
	Seal(ctx context.Context, buildID string, key *signing.Key) (candidate.Candidate, error)
}

// Run builds the candidate.
func (b *Build) Run(outer context.Context, runner Runner, o builder.Options) (candidate.Candidate, error) {
	// The resources expire after this, and a sweep may then take them.
	ctx, cancel := context.WithTimeoutCause(outer, b.BuildTimeout, fmt.Errorf("the build took more than %s\nRaise build_timeout.", b.BuildTimeout))
	defer cancel()
	ctx, b.abort = context.WithCancelCause(ctx)
	defer b.abort(nil)
	b.Options, b.runner, b.output = o, runner, &builder.Output{Dir: b.OutputDirectory, Options: o}
	err := runner.Run(ctx, []builder.Stage{
		{Name: builder.Check, Work: b.output.Timing("check", b.check), CleanUp: b.closeOutput},
		{Name: builder.Lock, Work: b.output.Timing("lock", b.lock)},
		{Name: builder.Launch, Work: b.output.Timing("launch", b.launch), CleanUp: b.cleanUp},
		{Name: builder.Apply, Work: b.output.Timing("apply", b.apply)},
		{Name: builder.Provision},
		{Name: builder.Seal, Work: b.output.Timing("seal", b.seal)},
		{Name: builder.Capture, Work: b.capture},
	})
	b.leave()

	if !b.output.Kept {
		err = builder.Failure(outer, err)
		if cause := context.Cause(ctx); cause != nil && outer.Err() == nil {
			err = exit.With(exit.Incomplete, cause)
		}
		return b.candidate, errors.Join(err, b.output.RecordFailure(b.Plan, err), b.left)
	}
	if b.left != nil {
		return b.candidate, fmt.Errorf("the candidate is in %s, but %w", b.OutputDirectory, b.left)
	}
	return b.candidate, nil
}
