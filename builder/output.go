package builder

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// OutputDirectory makes the attribute absolute. Its default differs between matrix cells, which Packer gives all one name.
func OutputDirectory(named string, plan recipes.Plan) (string, error) {
	if named == "" {
		if named = candidate.DefaultDir(plan.Stack); len(plan.Vars) > 0 {
			sum := sha256.Sum256(fmt.Appendf(nil, "%q", plan.Vars))
			named += fmt.Sprintf("-%x", sum[:4])
		}
	}
	return filepath.Abs(named)
}

// Output is a build's result. The folder is filled under another name, so an earlier candidate stays until this one is whole.
type Output struct {
	Options
	Dir string
	// Log lies beside the folder until the build has succeeded, so that it outlives a failure.
	Log *os.File
	// Kept is the only sign of success, since a cancelled provisioner halts a build without leaving an error.
	Kept bool

	timeline []candidate.Step
	folder   *candidate.Folder
}

// Staged is where a file of the new candidate goes.
func (o *Output) Staged(name string) string { return o.folder.Staged(name) }

// Claim makes the folder this build's to write, until Close. It can be repeated.
func (o *Output) Claim() error {
	if err := o.Close(); err != nil {
		return err
	}
	folder, err := candidate.Begin(o.Dir, o.Force)
	if err != nil {
		return err
	}
	if o.Log, err = os.Create(o.Dir + candidate.LogSuffix); err != nil {
		return errors.Join(err, folder.Close())
	}
	o.folder = folder
	return nil
}

// Timed adds work to the timeline.
func (o *Output) Timed(name string, work func() error) error {
	start := time.Now()
	err := work()
	o.timeline = append(o.timeline, candidate.StepSince(name, start))
	return err
}

// Timing makes a stage's work appear in the timeline.
func (o *Output) Timing(name string, work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error { return o.Timed(name, func() error { return work(ctx) }) }
}

// WithLog points to the whole output from an error that shows only its end.
func (o *Output) WithLog(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nThe whole log is %s", err, o.Log.Name())
}

// Keep gives the candidate its folder and the timeline, and puts it in the earlier one's place.
func (o *Output) Keep(ctx context.Context, c *candidate.Candidate) (err error) {
	c.Dir, c.Timeline = o.Dir, o.timeline
	// A copy, since the log has to outlive a failure from here on too.
	log, err := os.ReadFile(o.Log.Name())
	if err = cmp.Or(err, atomicfile.Write(o.Staged(candidate.LogName), log)); err != nil {
		return err
	}
	waiting := func() {
		o.Progress.Say("Waiting until the earlier candidate is no longer being validated, uploaded or published")
	}
	if *c, err = o.folder.Commit(ctx, *c, waiting); err != nil {
		return err
	}
	o.Kept = true
	return errors.Join(os.Remove(o.Log.Name()), os.RemoveAll(o.Dir+candidate.FailureSuffix))
}

// RecordFailure is for a matrix's table, which would otherwise show an earlier candidate.
func (o *Output) RecordFailure(plan recipes.Plan, err error) error {
	if o.Log == nil {
		return nil // the folder was never this build's
	}
	// Packer's own filter of secrets does not reach this file, so it gets only the line that names the failure.
	line, _, _ := strings.Cut(err.Error(), "\n")
	return candidate.Failure{
		Stack: manifest.Stack{Name: plan.Stack, Vars: plan.Vars}, Error: o.Redact(line),
		Status: blame(err), Timeline: o.timeline,
	}.Save(o.Dir)
}

// Close drops what was not kept, and gives up the claim.
func (o *Output) Close() error {
	if o.folder == nil {
		return nil
	}
	folder := o.folder
	o.folder = nil
	return errors.Join(o.Log.Close(), folder.Close())
}
