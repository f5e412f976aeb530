// Package cache is the folder that builds share: downloads, layers and finished images.
package cache

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/download"
)

// Dir is a cache's absolute path.
type Dir string

// Find returns the folder that the user named, else the one in $HPCIMAGE_CACHE, else one in the user's own cache.
func Find(named string) (Dir, error) {
	if dir := cmp.Or(named, os.Getenv("HPCIMAGE_CACHE")); dir != "" {
		dir, err := filepath.Abs(dir)
		return Dir(dir), err
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding the cache: %w\nName a folder in HPCIMAGE_CACHE.", err)
	}
	return Dir(filepath.Join(dir, "hpcimage")), nil
}

func (d Dir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Downloads is the store of downloaded files. What it hands out is not pruned while it is open.
func (d Dir) Downloads() download.Store { return download.Open(d.path("downloads")) }
