// Package builder holds what the builders have in common: their stages, the output folder, and who is to blame for a failure.
package builder

import (
	"context"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/progress"
)

// Name names a stage.
type Name string

// The stages. Each builder has some of them.
const (
	Start  Name = "start"
	Check  Name = "check"
	Lock   Name = "lock"
	Launch Name = "launch"
	Apply  Name = "apply"
	Open   Name = "open"
	// Provision stands for the template's own provisioners. The Runner does its work.
	Provision Name = "provision"
	Recall    Name = "recall"
	Finish    Name = "finish"
	Seal      Name = "seal"
	Inspect   Name = "inspect"
	Disk      Name = "disk"
	Capture   Name = "capture"
	Keep      Name = "keep"
)

// Stage is a part of a build, after which the user can pause. One that has failed can be run again.
type Stage struct {
	Name Name
	Work func(context.Context) error
	// CleanUp may be nil.
	CleanUp func()
}

// Run does the work. A failure that blames nobody is the host's.
func (s Stage) Run(ctx context.Context) error {
	if err := s.Work(ctx); err != nil {
		return exit.With(exit.Host, err)
	}
	return nil
}

// Runner runs stages in order until one fails, and then cleans up backwards, unless the user wants to look at what is left.
type Runner interface {
	// Run returns the last failure. A cancelled build may have none.
	Run(context.Context, []Stage) error
}

// Options are what the command line decides.
type Options struct {
	Force, Debug bool
	Progress     *progress.Reporter
	// Redact takes the template's secrets out of a text.
	Redact func(string) string
}
