// Package cache is the folder that builds share: downloads, layers and finished images.
package cache

import (
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/cachedir"
	"github.com/hpcimage/packer-plugin-hpc/internal/download"
)

// Dir is a cache's absolute path.
type Dir string

// Find returns the cache that the user named, or else the default one.
func Find(named string) (Dir, error) {
	dir, err := cachedir.Find(named)
	return Dir(dir), err
}

func (d Dir) path(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Downloads is the store of downloaded files. What it hands out is not pruned while it is open.
func (d Dir) Downloads() download.Store { return download.Open(d.path("downloads")) }
