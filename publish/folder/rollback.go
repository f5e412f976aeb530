package folder

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

// List implements publish.Destination.
func (d Destination) List(context.Context) (publish.Listing, error) {
	h, err := Folder(d.Dir).History()
	if err == nil && h.Current.Version == 0 && len(h.Kept) == 0 {
		err = exit.With(exit.Usage, fmt.Errorf("nothing has been published to %s", d.Dir))
	}
	return h, err
}

// Rows implements publish.Listing.
func (h History) Rows() []string {
	rows := []string{"VERSION\tSTATE\tPUBLISHED\tLEVEL\tBUILD"}
	row := func(p Publication, state string) {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s", p.Version, state, p.Published.Format(time.RFC3339), p.Level, p.BuildID))
	}
	if h.Current.Version > 0 {
		row(h.Current, "current")
	}
	for _, p := range h.Kept {
		if slices.Contains(h.Withdrawn, p.SHA256) {
			row(p, "withdrawn")
		} else {
			row(p, "kept")
		}
	}
	return rows
}

// Withdraw implements publish.Destination.
func (d Destination) Withdraw(ctx context.Context, to string) (publish.Version, error) {
	version, _ := strconv.Atoi(to)
	if to != "" && version < 1 {
		return nil, exit.With(exit.Usage, fmt.Errorf("%s is not a version: they count from 1", to))
	}
	p, err := Folder(d.Dir).rollback(ctx, version)
	p.dir, p.restored = d.Dir, true
	return p, err
}

// rollback returns the folder to a version that it has kept, or with 0 to the image that it held before.
// The current one is kept in turn, so a rollback can be undone. Files that others have put into the folder stay there.
func (f Folder) rollback(ctx context.Context, version int) (Publication, error) {
	f, err := f.resolve()
	if err != nil {
		return Publication{}, err
	}
	if !exists(f.versions()) {
		return Publication{}, exit.With(exit.Usage, fmt.Errorf("%s has no earlier version", f))
	}
	release, err := f.lock(ctx)
	if err != nil {
		return Publication{}, err
	}
	defer release()
	var chosen Publication
	err = f.replace(ctx, func(stage Folder) error {
		h, err := f.History()
		if err != nil {
			return err
		}
		if chosen, err = h.choose(version); err != nil {
			return exit.With(exit.Usage, err)
		}
		if err := f.version(chosen.Version).linkInto(ctx, stage); err != nil {
			return err
		}
		if err := stage.verify(ctx); err != nil {
			return fmt.Errorf("%s was changed after it was published: %w", f.version(chosen.Version), err)
		}
		return f.keep(ctx, h)
	})
	if err != nil {
		return Publication{}, fmt.Errorf("nothing was rolled back: %w", err)
	}
	_ = f.discard(chosen.Version) // a copy of the current version is ignored
	return chosen, nil
}

// previous is the newest kept image that was there before the current one, and that nobody has withdrawn.
func (h History) previous() (Publication, bool) {
	for _, p := range h.Kept {
		before := p.Version <= h.Current.Replaces || h.damage != nil || h.Current.Version == 0
		if before && p.SHA256 != h.Current.SHA256 && !slices.Contains(h.Withdrawn, p.SHA256) {
			return p, true
		}
	}
	return Publication{}, false
}

func (h History) choose(version int) (Publication, error) {
	if p, ok := h.previous(); ok && version == 0 {
		return p, nil
	}
	kept := []int{}
	for _, p := range h.Kept {
		if p.Version == version {
			return p, nil
		}
		kept = append(kept, p.Version)
	}
	switch version {
	case 0:
		return Publication{}, fmt.Errorf("no image from before the current one is kept; the kept versions are %d\nName one with --to.", kept)
	case h.Current.Version:
		return Publication{}, fmt.Errorf("version %d is the current one; the kept ones are %d", version, kept)
	}
	return Publication{}, fmt.Errorf("version %d is not kept; the kept ones are %d", version, kept)
}
