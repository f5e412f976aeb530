package atomicfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// These say who may enter a folder, beyond its mode.
var accessAttributes = []string{"system.posix_acl_access", "system.posix_acl_default", "system.nfs4_acl", "security.selinux"}

// CopyAccess gives a folder the owner, group, mode and ACLs of another, and the further mode bits.
// Only root can give a folder away, so for any other user it keeps its owner.
func CopyAccess(from, to string, further fs.FileMode) error {
	want, err := os.Stat(from)
	if err != nil {
		return err
	}
	if err := chownLike(want, to); err != nil {
		return fmt.Errorf("keeping the group of %s: %w\nRun this as a member of that group.", from, err)
	}
	for _, name := range accessAttributes {
		switch value := attribute(from, name); {
		case bytes.Equal(value, attribute(to, name)):
		case value != nil:
			err = errors.Join(err, unix.Setxattr(to, name, value, 0))
		case strings.HasPrefix(name, "system."):
			err = errors.Join(err, unix.Removexattr(to, name))
		}
	}
	if has, _ := os.Stat(to); err == nil && (has == nil || has.Mode() != want.Mode()|further) {
		err = os.Chmod(to, want.Mode()|further)
	}
	if err != nil {
		return fmt.Errorf("keeping the permissions of %s: %w", from, err)
	}
	return nil
}

func attribute(path, name string) []byte {
	value := make([]byte, 64<<10)
	n, err := unix.Getxattr(path, name, value)
	if err != nil {
		return nil
	}
	return value[:n]
}

// SameGroup reports whether two files belong to one group.
func SameGroup(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Gid == b.Sys().(*syscall.Stat_t).Gid
}

func chownLike(want fs.FileInfo, path string) error {
	has, err := os.Lstat(path)
	if err != nil {
		return err
	}
	wanted, owner := want.Sys().(*syscall.Stat_t), has.Sys().(*syscall.Stat_t)
	if wanted.Uid != owner.Uid && os.Lchown(path, int(wanted.Uid), int(wanted.Gid)) == nil || wanted.Gid == owner.Gid {
		return nil
	}
	return os.Lchown(path, -1, int(wanted.Gid))
}

// shareAccess gives a folder's files its owner and group, and closes them to whom the folder is closed.
// A hard link of another user's file stays as it is, behind the folder's own mode.
func shareAccess(dir string) error {
	folder, err := os.Stat(dir)
	if err != nil {
		return err
	}
	open := fs.FileMode(0o700)
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if folder.Mode()&class&0o111 != 0 {
			open |= class
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			err = errors.Join(chownLike(folder, path), os.Chmod(path, info.Mode()&open))
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return err
}
