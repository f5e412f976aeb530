package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

// copier writes files of a disk into an empty folder. It makes each name anew, and enters only folders that it has
// made, so that nothing on the disk can lead it elsewhere.
type copier struct {
	dir string
	// special makes a device, a FIFO or a socket, or reports that it is left out.
	special func(name, target string, f *file) (made bool, err error)
	// finish is called when a file or folder has its content.
	finish func(name, target string, f *file) error

	first  map[*file]string
	buffer []byte
}

func (c copier) copyAll(ctx context.Context, root *file) error {
	c.first, c.buffer = map[*file]string{}, make([]byte, pieceSize)
	return c.copyChildren(ctx, "/", root)
}

func (c copier) copyChildren(ctx context.Context, name string, folder *file) error {
	for _, child := range slices.Sorted(maps.Keys(folder.children)) {
		if err := c.copy(ctx, path.Join(name, child), folder.children[child]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c copier) copy(ctx context.Context, name string, f *file) (err error) {
	target := filepath.Join(c.dir, name)
	earlier, linked := c.first[f]
	made := !linked
	switch {
	case linked:
		err = unix.Linkat(unix.AT_FDCWD, earlier, unix.AT_FDCWD, target, 0)
	case f.isFolder():
		if err = unix.Mkdir(target, 0o700); err == nil {
			if err := c.copyChildren(ctx, name, f); err != nil {
				return err
			}
		}
	case f.Type() == unix.S_IFLNK:
		err = unix.Symlink(f.Target, target)
	case f.Type() == unix.S_IFREG:
		var out *os.File
		if out, err = os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			err = errors.Join(writeContent(ctx, out, f.Content, c.buffer), out.Close())
		}
	default:
		made, err = c.special(name, target, f)
	}
	if err == nil && made {
		c.first[f], err = target, c.finish(name, target, f)
	}
	if err != nil {
		return fmt.Errorf("copying %q from the disk: %w", name, err)
	}
	return nil
}

const pieceSize = 256 * kib

var zeroPiece = make([]byte, pieceSize)

// writeContent keeps holes, and makes more of long runs of zeros.
func writeContent(ctx context.Context, out *os.File, c inode.Content, buffer []byte) error {
	var written int64
	for _, e := range c.Extents {
		for at, end := e.Offset, min(c.Size, e.Offset+e.Length); at < end; at += pieceSize {
			piece := buffer[:min(pieceSize, end-at)]
			if err := errors.Join(ctx.Err(), inode.Fill(c.Source, piece, e.At+at-e.Offset)); err != nil {
				return err
			}
			if bytes.Equal(piece, zeroPiece) {
				continue
			}
			if _, err := out.WriteAt(piece, at); err != nil {
				return err
			}
			written = at + int64(len(piece))
		}
	}
	if written == c.Size {
		return nil
	}
	return out.Truncate(c.Size)
}
