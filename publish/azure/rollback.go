package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

// Withdraw makes an earlier version the latest again, by withdrawing those above it. They are not deleted, since
// scale sets that run them could then no longer grow.
func (d Destination) Withdraw(ctx context.Context, version string) (publish.Version, error) {
	if version == "" {
		// With a default, a rollback that is run again after a kill could go back twice.
		return nil, exit.With(exit.Usage, errors.New("a gallery needs --to\nSee its versions with --list."))
	}
	number, err := azure.ParseNumber(version)
	if err != nil {
		return nil, err
	}
	client, image, err := d.connect()
	if err != nil {
		return nil, err
	}
	to := azure.VersionID{Image: image, Number: number}
	unlock, err := client.LockImage(ctx, to.Image)
	if err != nil {
		return nil, err
	}
	defer unlock()
	v, err := client.Settled(ctx, to)
	switch {
	case err != nil:
		return nil, err
	case v.Tags[azure.TagState] == azure.Withdrawn:
		return nil, exit.With(exit.Usage, fmt.Errorf("%s was rolled back itself, and stays withdrawn\nSee `hpcimage rollback --list`.", to.Short()))
	case v.Tags[azure.TagPublished] == "" && v.Offered() == nil:
		return nil, exit.With(exit.Usage, fmt.Errorf("%s has never been published (%s)\nSee `hpcimage rollback --list`.", to.Short(), v.Standing()))
	}
	above, err := client.Versions(ctx, to.Image)
	if err != nil {
		return nil, err
	}
	above = slices.DeleteFunc(above, func(other azure.Version) bool {
		return other.ID.Number.Compare(to.Number) <= 0 || other.Offered() == nil && other.Tags[azure.TagPublished] == ""
	})
	// No region that has a latest now is to be left without one.
	var regions []string
	for _, other := range above {
		regions = append(regions, other.Offered()...)
	}
	if v, err = client.Change(ctx, v, azure.Change{AddRegions: regions}); err == nil {
		v, err = client.Change(ctx, v, azure.Change{Exclude: new(false)})
	}
	// Lowest first, so that the latest moves once, and to no version in between.
	for i := 0; i < len(above) && err == nil; i++ {
		err = withdraw(ctx, client, above[i].ID)
	}
	if err == nil {
		err = confirmLatest(ctx, client, v)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nThe rollback is not complete. Run it again.", err)
	}
	return describe(v, true), nil
}

func withdraw(ctx context.Context, client *azure.Client, id azure.VersionID) error {
	v, err := client.Settled(ctx, id)
	if err != nil {
		return err
	}
	if v.Tags[azure.TagState] != azure.Withdrawn {
		client.Say("Withdrawing " + id.Short())
	}
	_, err = client.Change(ctx, v, azure.Change{Exclude: new(true), Tags: func(tags azure.Tags) {
		tags.SetState(azure.Withdrawn, client.Now())
		tags[azure.TagPublished] = cmp.Or(tags[azure.TagPublished], "before "+client.Now().Format(time.RFC3339))
	}})
	return err
}
