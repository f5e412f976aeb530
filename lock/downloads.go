package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/internal/download"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// downloads fetches the files that no index lists, since only that shows that they are there.
func (r resolver) downloads(ctx context.Context) (files []File, err error) {
	for _, step := range r.Plan.Steps {
		for _, want := range step.Downloads {
			f, err := r.download(ctx, step.Recipe, want)
			if errors.Is(err, download.ErrGone) {
				err = exit.With(exit.Image, fmt.Errorf("%s has no %s\nCheck the version, which has to be whole, and the mirror.", want.Repository, want.Path))
			}
			if err != nil {
				return nil, fmt.Errorf("recipe %s: %w", step.Recipe, err)
			}
			files = append(files, f)
		}
	}
	return files, nil
}

func formatOf(want recipes.Download) string {
	if want.Prefix == "" {
		return path.Ext(want.Path)[1:]
	}
	return Archive
}

func (r resolver) download(ctx context.Context, step string, want recipes.Download) (File, error) {
	f := File{
		Step: step, Format: formatOf(want), Name: want.Name, Version: want.Version, Repository: want.Repository, Path: want.Path,
		SHA256: want.SHA256, FirstSeen: want.SHA256 == "",
	}
	if old, kept := r.kept(step, f.Format, f.Name, f.Path); kept {
		if old.Path == f.Path && !f.FirstSeen && old.SHA256 != f.SHA256 {
			r.say(fmt.Sprintf("The catalog now gives another checksum for %s than the lock. To take the catalog's, run: %s --update %s", path.Base(f.Path), r.Renew, step))
		}
		return old, nil
	}
	// A released file does not change, so a new lock does not take the server's word a second time.
	same := func(old File) bool { return old.Repository == f.Repository && old.Path == f.Path }
	if i := slices.IndexFunc(r.Before.Files, same); f.FirstSeen && i >= 0 {
		f.SHA256 = r.Before.Files[i].SHA256
	}
	r.say("Fetching " + path.Base(f.Path))
	if f.SHA256 == "" {
		address, err := r.Mirrors.Address(ctx, f.Repository)
		if err != nil {
			return f, err
		}
		if f.SHA256, err = r.store.Take(ctx, download.Join(address, f.Path)); err != nil {
			return f, err
		}
		r.say("No checksum is published for " + path.Base(f.Path) + ", so the lock records that of this download")
	}
	stored, err := r.Fetch(ctx, f)
	if err != nil {
		return f, err
	}
	info, err := os.Stat(stored)
	if err != nil {
		return f, err
	}
	f.Size = info.Size()
	return f, nil
}
