package disk

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

const labelAttribute = "security.selinux"

// Extract copies the system on a disk into an empty tree, without mounting it: the root, and the volumes that its fstab
// names. What it cannot carry is an error, but for what a boot makes anew or cannot see, which it tells note.
// It needs room for the raw disk in scratch.
func Extract(ctx context.Context, image, tree, scratch string, note func(string)) (err error) {
	format, err := diskfile.FormatOf(ctx, image)
	if err != nil {
		return err
	}
	d, err := open(ctx, image, format, scratch)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.close()) }()
	s, err := d.findSystem(ctx)
	if err != nil {
		return err
	}
	if err := s.merge(ctx, note); err != nil {
		return err
	}
	return placeAll(ctx, s.root, tree, note)
}

func placeAll(ctx context.Context, root *file, tree string, note func(string)) error {
	var p placer
	if err := (copier{dir: tree, special: p.makeSpecial, finish: p.finish}).copyAll(ctx, root); err != nil {
		return err
	}
	if p.devices > 0 {
		note(fmt.Sprintf("Devices under /dev, which the kernel makes at each boot and this build may not, are left out: %d", p.devices))
	}
	if p.labels > 0 {
		note(fmt.Sprintf("SELinux labels, which the image's policy gives anew and this build may not write, are left out: %d", p.labels))
	}
	delete(root.Attributes, labelAttribute)
	// Enterprise Linux has 0555, which is the same to root.
	if root.Mode|0o200 != unix.S_IFDIR|0o755 || root.UID != 0 || root.GID != 0 || len(root.Attributes) > 0 {
		note(fmt.Sprintf("The folder / gets the mode 0755 and the owner 0:0, with no attributes. In the base it has %04o and %d:%d, with %q",
			root.Mode&^unix.S_IFMT, root.UID, root.GID, slices.Sorted(maps.Keys(root.Attributes))))
	}
	return nil
}

// placer gives files all that they had on the disk. It counts the devices and labels that it has to leave out.
type placer struct{ devices, labels int }

func (p *placer) makeSpecial(name, target string, f *file) (bool, error) {
	err := unix.Mknod(target, f.Type()|0o600, int(unix.Mkdev(f.Major, f.Minor)))
	switch {
	case !errors.Is(err, unix.EPERM):
		return true, err
	case strings.HasPrefix(name, "/dev/"):
		p.devices++
		return false, nil
	case f.Type() == unix.S_IFCHR && f.Major == 0 && f.Minor == 0:
		return false, errors.New("it is a whiteout of overlayfs, which a cached layer cannot hold\n" + overlayAdvice)
	}
	return false, fmt.Errorf("it is a device, which this build may not make\n%s", rootAdvice)
}

const (
	rootAdvice    = "Build as root, or remove it from the base."
	overlayAdvice = "Build as root with no_cache = true, or remove the containers' images from the base."
	rangeAdvice   = "Build as root, or give this user a range in /etc/subuid and /etc/subgid that is longer than the id."
)

// finish goes in this order since a change of owner clears the setuid bit and the capabilities.
func (p *placer) finish(_, target string, f *file) error {
	if f.Flags != nil {
		return fmt.Errorf("it is %s, which a build cannot carry\nClear that in the base, and have a unit set it at boot.", strings.Join(f.Flags, " and "))
	}
	if err := unix.Lchown(target, int(f.UID), int(f.GID)); errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM) {
		return fmt.Errorf("its owner is %d:%d, which is outside the ids of this build's user\n%s", f.UID, f.GID, rangeAdvice)
	} else if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(f.Attributes)) {
		if err := p.setAttribute(target, name, f.Attributes[name]); err != nil {
			return err
		}
	}
	if f.Type() != unix.S_IFLNK {
		if err := unix.Chmod(target, f.Mode&^unix.S_IFMT); err != nil {
			return err
		}
	}
	if !f.Modified.IsZero() {
		when := unix.Timespec{Sec: f.Modified.Unix(), Nsec: int64(f.Modified.Nanosecond())}
		if err := unix.UtimesNanoAt(unix.AT_FDCWD, target, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
	}
	return confirm(target, f)
}

func (p *placer) setAttribute(target, name string, value []byte) error {
	err := unix.Lsetxattr(target, name, value, 0)
	advice := "Put the cache on a file system that can hold it, or remove it from the base."
	switch {
	case err == nil:
		return nil
	case name == labelAttribute && (errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP)):
		p.labels++
		return nil
	case strings.Contains(name, ".overlay."):
		advice = overlayAdvice
	case errors.Is(err, unix.EPERM):
		advice = rootAdvice
	case errors.Is(err, unix.EINVAL) && (name == inode.AccessACL || name == inode.DefaultACL):
		err, advice = errors.New("it names an id outside those of this build's user"), rangeAdvice
	case errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.E2BIG):
		advice = "Make room in the cache, or if there is some, remove the attribute from the base: ext4 has 4 KiB for all of a file's."
	}
	return fmt.Errorf("its attribute %q of %d bytes cannot be set: %w\n%s", name, len(value), err, advice)
}

// confirm is needed since the kernel clamps a time, drops a setgid bit and ignores the id 2^32-1 without a word.
func confirm(target string, f *file) error {
	var stat unix.Stat_t
	if err := unix.Lstat(target, &stat); err != nil {
		return err
	}
	mode := uint32(stat.Mode) //nolint:unconvert // It has 16 bits on darwin.
	switch {
	case mode != f.Mode && f.Type() != unix.S_IFLNK || stat.Uid != f.UID || stat.Gid != f.GID:
		return fmt.Errorf("it has the mode %o and the owner %d:%d, and this host made that %o and %d:%d\nChange it in the base.", f.Mode, f.UID, f.GID, mode, stat.Uid, stat.Gid)
	case !f.Modified.IsZero() && stat.Mtim.Sec != f.Modified.Unix():
		return fmt.Errorf("its time is %s, which the cache's file system cannot hold\nTouch it in the base.", f.Modified.UTC())
	}
	return nil
}
