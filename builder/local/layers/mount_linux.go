package layers

import "golang.org/x/sys/unix"

func mountOverlay(dir, options string) error {
	return unix.Mount("overlay", dir, "overlay", 0, options)
}

func detach(dir string) error { return unix.Unmount(dir, unix.MNT_DETACH) }
