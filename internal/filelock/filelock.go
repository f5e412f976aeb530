// Package filelock lets the processes of one build, or of several, take turns.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ErrHeld means that somebody has the lock.
var ErrHeld = errors.New("the lock is held")

// Try takes the exclusive lock of a file, which it makes if need be.
// The kernel releases the lock of a process that dies, so none is ever stale.
func Try(path string) (release func(), err error) {
	file, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if err := flock(file, unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return releasing(file, nil)
}

func flock(file *os.File, how int) error {
	err := unix.Flock(int(file.Fd()), how)
	if err == nil {
		return nil
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = ErrHeld
	}
	return fmt.Errorf("locking %s: %w", file.Name(), err)
}

func releasing(file *os.File, err error) (func(), error) {
	if err != nil {
		return nil, err
	}
	return func() { _ = file.Close() }, nil
}

// Acquire waits for the lock, and calls waiting once if it has to.
func Acquire(ctx context.Context, path string, waiting func()) (release func(), err error) {
	return poll(ctx, waiting, func() (func(), error) { return Try(path) })
}

// poll is there since a blocking flock could not be cancelled.
func poll(ctx context.Context, waiting func(), try func() (func(), error)) (release func(), err error) {
	for first := true; ; first = false {
		if release, err := try(); !errors.Is(err, ErrHeld) {
			return release, err
		}
		if first && waiting != nil {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
