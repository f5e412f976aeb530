package component

import (
	"context"
	"time"

	"github.com/hashicorp/packer-plugin-sdk/multistep"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Step fits typed functions to the SDK's runner.
type Step struct {
	run     func(context.Context) error
	cleanUp func()
}

// Step makes a step that appears in the timeline under its name, if it has one.
func (o *Output) Step(name string, run func(context.Context) error, cleanUp func()) Step {
	if name == "" {
		return Step{run, cleanUp}
	}
	return Step{func(ctx context.Context) error { return o.Timed(name, func() error { return run(ctx) }) }, cleanUp}
}

// Timed adds work to the timeline.
func (o *Output) Timed(name string, work func() error) error {
	start := time.Now()
	err := work()
	o.timeline = append(o.timeline, candidate.StepSince(name, start))
	return err
}

// Run implements the SDK's Step.
func (s Step) Run(ctx context.Context, state multistep.StateBag) multistep.StepAction {
	if err := s.run(ctx); err != nil {
		if ctx.Err() == nil {
			state.Put("error", exit.With(exit.Host, err))
		}
		return multistep.ActionHalt
	}
	return multistep.ActionContinue
}

// Cleanup implements the SDK's Step.
func (s Step) Cleanup(multistep.StateBag) {
	if s.cleanUp != nil {
		s.cleanUp()
	}
}
