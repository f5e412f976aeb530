// Package tempdir makes temporary folders that can be told from those of killed processes.
package tempdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"golang.org/x/sys/unix"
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
		held, err := Hold(dir)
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
		if shape.MatchString(entry.Name()) && entry.IsDir() && syscall.Lstat(dir, &stat) == nil && int(stat.Uid) == os.Geteuid() && RemoveIdle(dir) == nil {
			removed = append(removed, dir)
		}
	}
	return removed
}

// ErrInUse means that a process holds the folder.
var ErrInUse = errors.New("it is in use")

// Hold keeps RemoveIdle from a folder until the file is closed, or the process dies.
func Hold(dir string) (*os.File, error) { return lock(dir, unix.LOCK_SH) }

// RemoveIdle removes a folder unless somebody holds it.
func RemoveIdle(dir string) error {
	file, err := lock(dir, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return err
	}
	defer file.Close()
	return os.RemoveAll(dir)
}

func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Where the file system has no locks, everybody gets to hold a folder and nobody to remove one.
	if unix.Flock(int(file.Fd()), how) != nil && how != unix.LOCK_SH {
		return nil, errors.Join(ErrInUse, file.Close())
	}
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(dir)
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: dir, Err: fs.ErrNotExist}, file.Close())
	}
	return file, nil
}
