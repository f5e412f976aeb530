package tree

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimage/packer-plugin-hpc/internal/progress"
	"github.com/hpcimage/packer-plugin-hpc/lock"
)

const parallelDownloads = 6

// fetcher downloads the files of later steps while the earlier ones run.
type fetcher struct {
	pinned   lock.Pinned
	progress *progress.Reporter
	// ahead is not changed after the start.
	ahead map[string]func() (string, error)
	stop  func()
}

func startFetcher(ctx context.Context, pinned lock.Pinned, files []lock.File, p *progress.Reporter) *fetcher {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	f := &fetcher{pinned, p, map[string]func() (string, error){}, func() { cancel(); <-done }}
	for _, file := range files {
		f.ahead[file.SHA256] = sync.OnceValues(func() (string, error) { return pinned.Fetch(ctx, file) })
	}
	go func() {
		defer close(done)
		var group errgroup.Group
		group.SetLimit(parallelDownloads)
		for _, file := range files {
			group.Go(func() error {
				_, err := f.ahead[file.SHA256]()
				return err
			})
		}
		// Each error reaches the step that asks for its file.
		_ = group.Wait()
	}()
	return f
}

func (f *fetcher) get(ctx context.Context, file lock.File) (string, error) {
	if get := f.ahead[file.SHA256]; get != nil {
		return get()
	}
	return f.pinned.Fetch(ctx, file)
}

// await waits for a step's files.
func (f *fetcher) await(ctx context.Context, files []lock.File) error {
	defer f.progress.Doing("")
	for i, file := range files {
		f.progress.Doing(fmt.Sprintf("Downloading file %d of %d", i+1, len(files)))
		if _, err := f.get(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// Fetch downloads all of a lock's files, and the base.
func Fetch(ctx context.Context, pinned lock.Pinned, p *progress.Reporter) error {
	files := append(lock.BaseOf(pinned.Plan), pinned.Variant.Files...)
	f := startFetcher(ctx, pinned, files, p)
	defer f.stop()
	return p.Step("Fetching "+progress.Count(len(files), "file"), func() error { return f.await(ctx, files) })
}
