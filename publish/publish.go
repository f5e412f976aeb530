// Package publish makes a validated candidate the image that users get.
package publish

import (
	"context"
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Destination is where users get an image from. It never judges evidence.
type Destination interface {
	// Check reports what would stop any publishing there. It changes nothing, and calls nobody.
	Check() error
	// Demands gives the policies that the candidate must meet there: the user's, made complete, and any of its own.
	Demands(candidate.Candidate, Policy) ([]Policy, error)
	// Stage does all that takes long, and nothing that users would see. It returns with the destination's lock.
	Stage(ctx context.Context, c candidate.Candidate, reinstate bool) (Staged, error)
	// List gives the versions.
	List(context.Context) (Listing, error)
	// Withdraw takes back what came after a version, which is current again then. Empty means the default, if any.
	Withdraw(ctx context.Context, to string) (Version, error)
}

// Staged is an image that is one short step from its users.
type Staged interface {
	// Promote takes that step. Its error says how far it got.
	Promote(context.Context, candidate.Candidate, Evidence) (Version, error)
	// Close drops what was not promoted, and gives up the lock.
	Close()
}

// Version is the image that a destination now offers. As JSON, it has the destination's own fields.
type Version interface {
	// Summary is one line.
	Summary() string
	// Files lists the published disk, if that is a file.
	Files() []string
}

// Listing is a destination's versions. As JSON, it has the destination's own fields.
type Listing interface {
	// Rows has a heading and a row for each version, with tabs between the cells.
	Rows() []string
}

// To publishes a candidate if its evidence meets the policy. It can be run again after any failure.
func To(ctx context.Context, d Destination, c candidate.Candidate, policy Policy) (Version, error) {
	c, done, err := c.Use(ctx)
	if err != nil {
		return nil, Refusal(c, err)
	}
	defer done()
	// This first look leaves no trace at the destination.
	if _, err := judgeFor(d, c, policy); err != nil {
		return nil, Refusal(c, err)
	}
	staged, err := d.Stage(ctx, c, policy.Reinstate)
	if err != nil {
		return nil, Refusal(c, err)
	}
	defer staged.Close()
	// The judgement that counts is made under the lock: staging may take hours, in which a failure may be stored.
	if c, err = c.Latest(); err != nil {
		return nil, Refusal(c, err)
	}
	e, err := judgeFor(d, c, policy)
	if err != nil {
		return nil, Refusal(c, err)
	}
	return staged.Promote(ctx, c, e)
}

// judgeFor gives the evidence as the first of the destination's policies sees it.
func judgeFor(d Destination, c candidate.Candidate, policy Policy) (Evidence, error) {
	policies, err := d.Demands(c, policy)
	if err != nil {
		return Evidence{}, err
	}
	e, err := policies[0].Judge(c)
	for _, more := range policies[1:] {
		if err == nil {
			_, err = more.Judge(c)
		}
	}
	return e, err
}

// Caveat ends the summary of an image that was published at this level.
func Caveat(level report.Level) string {
	if level.Reaches(report.GPU) {
		return ""
	}
	return "; GPU RDMA was not shown to work"
}

// Withdrawn refuses an image that was rolled back.
func Withdrawn(c candidate.Candidate, from string) error {
	return exit.With(exit.Usage, fmt.Errorf("a rollback has withdrawn build %s from %s\n"+
		"Change the image or, to publish it again as it is, give `hpcimage publish` the flag --reinstate.", c.BuildID, from))
}

// Refusal tells where a candidate that was not published is kept, and what to do next.
func Refusal(c candidate.Candidate, err error) error {
	next := ""
	if exit.Of(err) == exit.Incomplete {
		next = " Gather the missing evidence with `hpcimage validate`, or require a lower level."
	}
	return fmt.Errorf("nothing was published: %w\nThe candidate is kept in %s.%s", err, c.Dir, next)
}
