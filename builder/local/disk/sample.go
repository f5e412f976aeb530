package disk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Sample copies some top-level folders of the system on a disk into the empty folder dir, or all of it if none is named.
// It includes the volumes that the fstab mounts there, and needs no privilege: files belong to the caller, who can read
// them all, and devices, FIFOs, sockets and attributes are left out. Nothing on the disk can lead it out of dir, but
// links are copied as they are, so a reader has to resolve them within dir.
func Sample(ctx context.Context, image, format, dir string, folders ...string) (err error) {
	d, err := open(ctx, image, format, dir)
	if err != nil {
		return asNoRoot(err)
	}
	defer func() { err = errors.Join(err, d.close()) }()
	s, err := d.findSystem(ctx)
	if err != nil {
		return err
	}
	wanted := func(top string) bool { return len(folders) == 0 || slices.Contains(folders, top) }
	for _, m := range s.mounts() {
		v := s.volumeOf(m)
		point, _ := s.resolve(m.point)
		if _, joined := s.points[v]; joined || m.kind == "swap" || !path.IsAbs(m.point) || point == "/" || !wanted(namesIn(point)[0]) {
			continue
		}
		if v != nil {
			_, err = s.join(ctx, v, m.point)
		} else {
			// What is on another disk is no part of the image.
			err = s.missing(ctx)
		}
		if err != nil {
			return asNoRoot(fmt.Errorf("its fstab mounts %s: %w", m.point, err))
		}
	}
	maps.DeleteFunc(s.root.children, func(name string, _ *file) bool { return !wanted(name) })
	leaveOut := func(string, string, *file) (bool, error) { return false, nil }
	return copier{dir: dir, special: leaveOut, finish: makeReadable}.copyAll(ctx, s.root)
}

func asNoRoot(err error) error {
	if _, onDisk := errors.AsType[unreadableError](err); onDisk {
		return fmt.Errorf("%w: %w", ErrNoRoot, err)
	}
	return err
}

// makeReadable gives nobody else the right to write, and no program the setuid bit.
func makeReadable(_, target string, f *file) error {
	switch f.Type() {
	case unix.S_IFDIR:
		return unix.Chmod(target, f.Mode&0o755|0o700)
	case unix.S_IFREG:
		return unix.Chmod(target, f.Mode&0o755|0o600)
	}
	return nil
}
