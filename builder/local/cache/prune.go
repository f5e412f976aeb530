package cache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/layers"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
)

// Prune removes the entries that were last used before a time, and then the oldest until the rest fit into maxBytes.
// It returns them. It leaves what is in use, and also clears up after killed runs.
func (d Dir) Prune(ctx context.Context, before time.Time, maxBytes int64, say func(string)) ([]Entry, error) {
	removed := []Entry{}
	if _, err := os.Stat(string(d)); errors.Is(err, fs.ErrNotExist) {
		return removed, nil
	}
	release, err := filelock.Acquire(ctx, d.path("prune.lock"), func() { say("Waiting for another prune") })
	if err != nil {
		return nil, err
	}
	defer release()
	entries, err := d.List()
	if err != nil {
		return nil, err
	}
	var left int64
	for _, e := range entries {
		left += e.Bytes
	}
	kept := 0
	for _, e := range entries {
		if left <= maxBytes && !e.Used.Before(before) {
			break
		}
		switch err := d.remove(ctx, e); {
		case errors.Is(err, filelock.ErrHeld):
			kept++
		case errors.Is(err, fs.ErrNotExist):
			left -= e.Bytes
		case err != nil:
			return removed, err
		default:
			removed, left = append(removed, e), left-e.Bytes
		}
	}
	if kept > 0 {
		say(fmt.Sprintf("Keeping %d of the entries, which a running build needs", kept))
	}
	leftovers, err := layers.Sweep(ctx, string(d))
	for _, path := range slices.Concat(leftovers, d.Downloads().Sweep(), d.sweepImages(), tempdir.Sweep("")) {
		say("Removed " + path + ", which an interrupted run had left")
	}
	return removed, err
}

func (d Dir) remove(ctx context.Context, e Entry) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case e.Kind == Layer:
		return layers.Remove(d.pathOf(e))
	case e.Kind == Download:
		return d.Downloads().Remove(e.Key)
	default:
		return filelock.RemoveIdle(d.pathOf(e))
	}
}

// sweepImages removes those that never got their record.
func (d Dir) sweepImages() (removed []string) {
	entries, _ := os.ReadDir(d.path("images"))
	for _, entry := range entries {
		dir := d.path("images", entry.Name())
		if _, err := os.Stat(filepath.Join(dir, "image.json")); err != nil && d.made(Image, entry) && filelock.RemoveIdle(dir) == nil {
			removed = append(removed, dir)
		}
	}
	return removed
}
