package filelock

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// UseDir keeps a folder from being replaced or removed. Any number of processes can use one, read-only ones too.
func UseDir(ctx context.Context, dir string) (release func(), err error) {
	return poll(ctx, nil, func() (func(), error) { return releasing(lockDir(dir, unix.LOCK_SH|unix.LOCK_NB)) })
}

// TryDir takes a folder that nobody is using.
func TryDir(dir string) (release func(), err error) {
	return releasing(lockDir(dir, unix.LOCK_EX|unix.LOCK_NB))
}

// AcquireDir waits until nobody is using a folder, and takes it.
func AcquireDir(ctx context.Context, dir string, waiting func()) (release func(), err error) {
	return poll(ctx, waiting, func() (func(), error) { return TryDir(dir) })
}

// HoldDir keeps RemoveIdle from a folder until the file is closed, or the process dies.
// Where the file system has no locks, everybody gets to hold a folder and nobody to remove one.
func HoldDir(dir string) (*os.File, error) { return lockDir(dir, unix.LOCK_SH) }

// RemoveIdle removes a folder, or fails with ErrHeld if somebody may be holding it.
func RemoveIdle(dir string) error {
	release, err := TryDir(dir)
	if err == nil {
		defer release()
		return os.RemoveAll(dir)
	}
	if errors.Is(err, unix.ENOLCK) || errors.Is(err, unix.EBADF) || errors.Is(err, errors.ErrUnsupported) {
		return ErrHeld
	}
	return err
}

func lockDir(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// A lock that waits fails only where there are none.
	if err := flock(file, how); err != nil && how&unix.LOCK_NB != 0 {
		return nil, errors.Join(err, file.Close())
	}
	locked, lockedErr := file.Stat()
	named, namedErr := os.Stat(dir)
	if err = errors.Join(lockedErr, namedErr); err == nil && !os.SameFile(locked, named) {
		// It was replaced just now: the one that was opened is gone, and the new one is worth another try.
		err = errors.Join(ErrHeld, fs.ErrNotExist)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
