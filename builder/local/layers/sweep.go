package layers

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

const scratchPrefix = "hpcimage-build-"

// The first release named a scratch folder by a number alone.
var scratchShape = regexp.MustCompile(`^(` + scratchPrefix + `)?[0-9]+$`)

// Sweep removes the half-made layers of killed builds, and returns the paths of their folders.
func Sweep(ctx context.Context, cache string) ([]string, error) {
	work := filepath.Join(cache, "work")
	if _, err := os.Stat(work + ".lock"); err != nil {
		return nil, ctx.Err()
	}
	release, err := filelock.Acquire(ctx, work+".lock", nil)
	if err != nil {
		return nil, err
	}
	defer release()
	removed, running := sweep(work)
	// A build that waits for a lock whose file is removed would not see the next one's.
	entries, _ := os.ReadDir(filepath.Join(cache, "layers"))
	for _, entry := range entries {
		if key, is := strings.CutSuffix(entry.Name(), ".lock"); is && !running && KeyShape.MatchString(key) {
			path := filepath.Join(cache, "layers", entry.Name())
			if release, err := filelock.Try(path); err == nil {
				_ = os.Remove(path)
				release()
			}
		}
	}
	return removed, nil
}

// sweep needs the lock of work. It also reports whether a build is running.
func sweep(work string) (removed []string, running bool) {
	entries, _ := os.ReadDir(work)
	for _, entry := range entries {
		dir := filepath.Join(work, entry.Name())
		if !entry.IsDir() || !isScratch(dir) {
			continue
		}
		release, err := filelock.Try(filepath.Join(dir, "lock"))
		if running = running || err != nil; err == nil {
			if os.RemoveAll(dir) == nil {
				removed = append(removed, dir)
			}
			release()
		}
	}
	return removed, running
}

// isScratch tells a build's folder from one that a user keeps in a folder called work.
func isScratch(dir string) bool {
	m := scratchShape.FindStringSubmatch(filepath.Base(dir))
	if m == nil || m[1] != "" {
		return m != nil
	}
	lock, lockErr := os.Lstat(filepath.Join(dir, "lock"))
	tree, treeErr := os.Lstat(filepath.Join(dir, "tree"))
	return lockErr == nil && treeErr == nil && lock.Mode().IsRegular() && lock.Size() == 0 && tree.IsDir()
}
