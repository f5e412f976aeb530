// Package tempdir makes temporary folders that can be told from those of killed processes.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

var shape = regexp.MustCompile(`^hpcimage-[a-z]+-[0-9]+\.tmp$`)

// New makes a folder in parent, or in the system's own if that is empty. purpose is a word in lower case.
// It first removes what killed processes have left there.
func New(parent, purpose string) (dir string, remove func(), err error) {
	Sweep(parent)
	for {
		if dir, err = os.MkdirTemp(parent, "hpcimage-"+purpose+"-*.tmp"); err != nil {
			return "", nil, err
		}
		held, err := filelock.HoldDir(dir)
		if err == nil {
			return dir, func() { _ = errors.Join(os.RemoveAll(dir), held.Close()) }, nil
		}
		// Otherwise another process has swept it before it was held.
		if !errors.Is(err, fs.ErrNotExist) {
			return "", nil, errors.Join(err, os.Remove(dir))
		}
	}
}

// Sweep removes this user's folders that no process holds, and returns their paths.
func Sweep(parent string) (removed []string) {
	if parent == "" {
		parent = os.TempDir()
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		var stat syscall.Stat_t
		dir := filepath.Join(parent, entry.Name())
		if shape.MatchString(entry.Name()) && entry.IsDir() && syscall.Lstat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && filelock.RemoveIdle(dir) == nil {
			removed = append(removed, dir)
		}
	}
	return removed
}
