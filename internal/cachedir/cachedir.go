// Package cachedir finds the folder in which this program keeps what it can make again.
package cachedir

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
)

// Find returns the folder that the user named, else the one in $HPCIMAGE_CACHE, else one in the user's own cache.
func Find(named string) (string, error) {
	if dir := cmp.Or(named, os.Getenv("HPCIMAGE_CACHE")); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding the cache: %w\nName a folder in HPCIMAGE_CACHE.", err)
	}
	return filepath.Join(dir, "hpcimage"), nil
}
