package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/ext4"
)

// reconcile compares all but the data of the new root file system with the tree. It adds what mke2fs leaves out:
// the fractions of times, the years after 2038, and the blocks of a swap file. Any other difference is an error.
func reconcile(ctx context.Context, work, tree string, at extent) error {
	raw, err := os.Open(filepath.Join(work, rawName))
	if err != nil {
		return err
	}
	defer raw.Close()
	system, err := ext4.Open(io.NewSectionReader(raw, at.start, at.size))
	if err != nil {
		return fmt.Errorf("reading the root file system back: %w", err)
	}
	root, err := readFiles(ctx, system)
	if err != nil {
		return fmt.Errorf("reading the root file system back: %w", err)
	}
	r := reconciler{tree: tree, linked: map[[2]uint64]*file{}, buffer: make([]byte, 64*kib)}
	if err := r.folder(ctx, "/", root); err != nil {
		return err
	}
	return edit(ctx, work, at, r.script.String())
}

type reconciler struct {
	tree string
	// script gives debugfs numbers alone, so that a name cannot become a command.
	script strings.Builder
	linked map[[2]uint64]*file
	buffer []byte
}

func (r *reconciler) folder(ctx context.Context, name string, written *file) error {
	entries, err := os.ReadDir(filepath.Join(r.tree, name))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		child, f := path.Join(name, entry.Name()), written.children[entry.Name()]
		if err := r.file(filepath.Join(r.tree, child), f); err != nil {
			return fmt.Errorf("%q did not reach the disk as it is: %w\nChange or remove it in a provisioner.", child, err)
		}
		if f.isFolder() && child != "/"+espMount {
			if err := r.folder(ctx, child, f); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (r *reconciler) file(source string, f *file) error {
	var stat unix.Stat_t
	if err := unix.Lstat(source, &stat); err != nil {
		return err
	}
	attributes, err := attributesOf(source, r.buffer)
	if err != nil {
		return err
	}
	mode, device := uint32(stat.Mode), uint64(stat.Rdev) //nolint:unconvert // They are narrower on darwin.
	switch {
	case f == nil:
		return errors.New("it is missing")
	case f.Mode != mode || f.UID != stat.Uid || f.GID != stat.Gid:
		return fmt.Errorf("the mode %o and the owner %d:%d became %o and %d:%d", mode, stat.Uid, stat.Gid, f.Mode, f.UID, f.GID)
	case f.Major != unix.Major(device) || f.Minor != unix.Minor(device):
		return fmt.Errorf("it became the device %d:%d", f.Major, f.Minor)
	case f.Type() == unix.S_IFREG && f.Content.Size != stat.Size || f.Type() == unix.S_IFLNK && int64(len(f.Target)) != stat.Size:
		return errors.New("its size differs")
	case !maps.EqualFunc(attributes, f.Attributes, bytes.Equal):
		return errors.New("its extended attributes differ")
	}
	// mke2fs copies a symbolic link for each of its names, which comes to the same, since a link cannot be changed.
	if id := [2]uint64{uint64(stat.Dev), stat.Ino}; stat.Nlink > 1 && !f.isFolder() && f.Type() != unix.S_IFLNK { //nolint:unconvert // As above.
		if first := r.linked[id]; first != nil && first != f {
			return errors.New("it is no longer a hard link")
		}
		r.linked[id] = f
	}
	if f.Type() == unix.S_IFREG && stored(f) < f.Content.Size && isSwap(f.Content) {
		fmt.Fprintf(&r.script, "fallocate <%d> 0 %d\n", f.number, (f.Content.Size-1)/blockSize)
	}
	return r.setTime(f, time.Unix(stat.Mtim.Unix()))
}

func (r *reconciler) setTime(f *file, want time.Time) error {
	// ext4 has signed seconds, and in a second word two more bits of them below the nanoseconds.
	low := int32(want.Unix())
	epoch := (want.Unix() - int64(low)) >> 32
	if epoch < 0 || epoch > 3 {
		return fmt.Errorf("ext4 cannot hold its time, %s", want.UTC())
	}
	if int32(f.Modified.Unix()) != low {
		fmt.Fprintf(&r.script, "sif <%d> mtime @%d\n", f.number, uint32(low))
	}
	if !f.Modified.Equal(want) {
		fmt.Fprintf(&r.script, "sif <%d> mtime_extra %d\n", f.number, int64(want.Nanosecond())<<2|epoch)
	}
	return nil
}

func stored(f *file) (size int64) {
	for _, e := range f.Content.Extents {
		size += e.Length
	}
	return size
}

// isSwap tells a file that mkswap has prepared. swapon refuses one with holes, and mke2fs makes holes of zeros.
func isSwap(r io.ReaderAt) bool {
	const mark = "SWAPSPACE2"
	found := make([]byte, len(mark))
	_, err := r.ReadAt(found, 4096-int64(len(mark)))
	return err == nil && string(found) == mark
}

func attributesOf(path string, buffer []byte) (map[string][]byte, error) {
	size, err := unix.Llistxattr(path, buffer)
	if errors.Is(err, unix.EOPNOTSUPP) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := map[string][]byte{}
	for name := range strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 }) {
		if size, err = unix.Lgetxattr(path, name, buffer); err != nil {
			return nil, fmt.Errorf("reading its attribute %q: %w", name, err)
		}
		found[name] = bytes.Clone(buffer[:size])
	}
	return found, nil
}
