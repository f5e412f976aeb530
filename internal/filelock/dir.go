package filelock

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// UseDir keeps a folder from being replaced or removed. Any number of processes can use one, read-only ones too.
func UseDir(ctx context.Context, dir string) (release func(), err error) {
	return poll(ctx, nil, func() (func(), error) { return lockDir(dir, unix.LOCK_SH) })
}

// TryDir takes a folder that nobody is using.
func TryDir(dir string) (release func(), err error) { return lockDir(dir, unix.LOCK_EX) }

// AcquireDir waits until nobody is using a folder, and takes it.
func AcquireDir(ctx context.Context, dir string, waiting func()) (release func(), err error) {
	return poll(ctx, waiting, func() (func(), error) { return TryDir(dir) })
}

func lockDir(dir string, how int) (release func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if release, err = lock(file, how); err != nil {
		return nil, err
	}
	locked, lockedErr := file.Stat()
	named, namedErr := os.Stat(dir)
	if err = errors.Join(lockedErr, namedErr); err == nil && !os.SameFile(locked, named) {
		err = ErrHeld // it was replaced just now
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
