package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// untried reads the version, and refuses one that is not the candidate's or that fleets can already get.
func (a *trial) untried(ctx context.Context) (azure.Version, error) {
	v, err := a.client.Settled(ctx, a.id)
	name, foreign := a.id.Short(), !a.known && v.Tags[azure.TagBuild] == ""
	switch {
	case err != nil:
		return v, err
	case v.Offered() != nil:
		err = fmt.Errorf("%s is not excluded from latest in %s, so no validation could keep it from anybody\n"+
			"With azure-arm, set shared_gallery_image_version_exclude_from_latest = true.", name, strings.Join(v.Offered(), ", "))
	case !foreign && !v.Holds(a.candidate):
		err = fmt.Errorf("%s is not this candidate: it is tagged as build %q, and the candidate is build %s", name, v.Tags[azure.TagBuild], a.candidate.BuildID)
	case v.Tags[azure.TagState] == azure.Withdrawn:
		err = fmt.Errorf("%s was rolled back, and stays withdrawn\nBuild a new version.", name)
	case v.Shallow:
		err = fmt.Errorf("%s has shallow replication, so it could never be published\nCreate it with full replication.", name)
	}
	return v, exit.With(exit.Usage, err)
}

// begin notes what is about to be asked, and keeps a sweep off the version meanwhile.
func (a *trial) begin(ctx context.Context, courses []course) error {
	err := a.retag(ctx, func(tags azure.Tags) {
		maps.Copy(tags, azure.Identity(a.candidate))
		tags.SetState(cmp.Or(tags[azure.TagState], azure.Candidate), a.client.Now())
	})
	if err != nil {
		return err
	}
	a.known = true
	a.candidate, err = a.candidate.Update(ctx, func(c *candidate.Candidate) {
		if c.Azure == nil || c.Azure.Version != a.candidate.Azure.Version {
			c.SetAzure(a.candidate.Azure.Version)
		}
		if c.Azure.Targets == nil {
			c.Azure.Targets = map[string]report.Level{}
		}
		for _, course := range courses {
			c.Azure.Targets[course.target] = course.most
		}
	})
	return err
}

// stored tells a sweep whether anybody may yet want the version.
func (a *trial) stored(ctx context.Context, c candidate.Candidate, r report.Report) error {
	a.candidate = c
	barred := a.candidate.Barred() != nil
	if !barred && r.Verdict != report.Passed {
		return nil
	}
	return a.retag(ctx, func(tags azure.Tags) {
		if tags[azure.TagPublished] != "" {
			return
		}
		state := azure.Validated
		if tags.AddFaults(a.candidate); barred || tags.HasOtherFaults(a.candidate) {
			state = azure.Rejected
		}
		tags.SetState(state, a.client.Now())
	})
}

func (a *trial) retag(ctx context.Context, edit func(azure.Tags)) error {
	unlock, err := a.client.LockImage(ctx, a.id.Image)
	if err != nil {
		return err
	}
	defer unlock()
	v, err := a.untried(ctx)
	if err == nil {
		_, err = a.client.Change(ctx, v, azure.Change{Tags: edit})
	}
	return err
}

// replicate takes no lock: it may last hours, and a rollback must not wait for it.
func (a *trial) replicate(ctx context.Context, region string) error {
	v, err := a.untried(ctx)
	if err == nil {
		_, err = a.client.Change(ctx, v, azure.Change{AddRegions: []string{region}})
	}
	return err
}
