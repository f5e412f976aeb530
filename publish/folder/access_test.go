package folder

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// otherOwner is as far from this process's own ids as it may give a file away.
func otherOwner() (uid, gid int) {
	if os.Getuid() == 0 {
		return 1234, 4
	}
	groups, _ := os.Getgroups()
	return os.Getuid(), slices.Max(append(groups, os.Getgid()))
}

func TestTheFoldersOwnerGroupAndModeSurvive(t *testing.T) {
	uid, gid := otherOwner()
	for mode, fileMode := range map[fs.FileMode]fs.FileMode{fs.ModeSetgid | 0o750: 0o640, 0o700: 0o600} {
		parent := t.TempDir()
		f := Folder(filepath.Join(parent, "images"))
		must(t, errors.Join(os.Mkdir(string(f), 0o700), os.Chown(string(f), uid, gid), os.Chmod(string(f), mode)))
		for range 3 {
			mustPublish(t, booted(t), string(f))
		}
		rollback(t, f, 0)
		must(t, filepath.Walk(parent, func(path string, info fs.FileInfo, err error) error {
			if err != nil || path == parent || path == f.hidden("lock") {
				return err
			}
			want := fileMode
			if info.IsDir() {
				want = mode | fs.ModeDir
			}
			if owner := info.Sys().(*syscall.Stat_t); info.Mode() != want || int(owner.Uid) != uid || int(owner.Gid) != gid {
				t.Errorf("%s is %s %d:%d, want %s %d:%d", path, info.Mode(), owner.Uid, owner.Gid, want, uid, gid)
			}
			return nil
		}))
	}
}

func TestVersionsCloseWithTheirFolder(t *testing.T) {
	f, all := publishSeveral(t, 2)
	must(t, os.Chmod(string(f), 0o700))
	mustPublish(t, all[1], string(f))
	if info, err := os.Stat(f.versions()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

// Without its ACL, the mask in a folder's group bits would open it to its group.
func TestTheFoldersACLSurvives(t *testing.T) {
	const name = "system.posix_acl_access"
	// The kernel's form of u::rwx,u:1234:r-x,g::---,m::r-x,o::---.
	acl, _ := hex.DecodeString("02000000" + "01000700ffffffff" + "02000500d2040000" + "04000000ffffffff" + "10000500ffffffff" + "20000000ffffffff")
	f, _ := publishSeveral(t, 1)
	must(t, unix.Setxattr(string(f), name, acl, 0))
	mustPublish(t, booted(t), string(f))
	for _, dir := range []string{string(f), f.versions(), string(f.version(1))} {
		got := make([]byte, len(acl))
		if _, err := unix.Getxattr(dir, name, got); err != nil || !bytes.Equal(got, acl) {
			t.Errorf("%s has %x (%v)", dir, got, err)
		}
	}
}
