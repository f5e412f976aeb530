package xfs

import (
	"bytes"
	"io"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const (
	coreSize = 176

	formatLocal   = 1
	formatExtents = 2
	formatTree    = 3

	flagImmutable    = 1 << 3
	flagAppend       = 1 << 4
	flag2BigTime     = 1 << 3
	flag2LargeCounts = 1 << 4

	// remoteHeader comes before a link's target, or a piece of an attribute's value, in a block of its own.
	remoteHeader = 56
)

// fork is one of the two parts of an inode after its core: the file's data, or its attributes.
type fork struct {
	format  byte
	extents uint64
	bytes   []byte
}

// Inode reads a file's inode, with its attributes and all else but a regular file's data.
func (f *FileSystem) Inode(number uint64) (_ *inode.Inode, err error) {
	defer inode.CatchOverrun(&err)
	b, err := inode.Read(f.volume, f.blockAt(number>>f.inodeBits)+int64(number&(1<<f.inodeBits-1))*f.inodeSize, f.inodeSize)
	if err != nil {
		return nil, err
	}
	if err := verify(b, 0, "IN", 100); err != nil {
		return nil, err
	}
	size, flags, flags2 := int64(be.Uint64(b[56:])), be.Uint16(b[90:]), be.Uint64(b[120:])
	if be.Uint64(b[152:]) != number || be.Uint32(b[16:]) == 0 || size < 0 {
		return nil, inode.Damaged("inode %d is not in use", number)
	}
	n := &inode.Inode{Mode: uint32(be.Uint16(b[2:])), UID: be.Uint32(b[8:]), GID: be.Uint32(b[12:]), Modified: timeOf(b[40:], flags2)}
	if flags&flagImmutable != 0 {
		n.Flags = append(n.Flags, "immutable")
	}
	if flags&flagAppend != 0 {
		n.Flags = append(n.Flags, "append-only")
	}
	data, attributes := fork{b[5], uint64(be.Uint32(b[76:])), b[coreSize:]}, fork{b[83], uint64(be.Uint16(b[80:])), nil}
	if flags2&flag2LargeCounts != 0 {
		data.extents, attributes.extents = be.Uint64(b[24:]), uint64(be.Uint32(b[76:]))
	}
	if split := int(b[82]) * 8; split > 0 {
		data.bytes, attributes.bytes = data.bytes[:split:split], data.bytes[split:]
		if n.Attributes, err = f.attributes(attributes); err != nil {
			return nil, err
		}
	}
	switch n.Type() {
	case unix.S_IFREG:
		n.Content, err = f.content(data, size)
	case unix.S_IFDIR:
		err = f.entries(n, data, size)
	case unix.S_IFLNK:
		n.Target, err = f.target(data, size)
	case unix.S_IFCHR, unix.S_IFBLK:
		n.Major, n.Minor = be.Uint32(data.bytes)>>18, be.Uint32(data.bytes)&(1<<18-1)
	}
	return n, err
}

func timeOf(b []byte, flags2 uint64) time.Time {
	if flags2&flag2BigTime == 0 {
		return time.Unix(int64(int32(be.Uint32(b))), int64(be.Uint32(b[4:])))
	}
	// Nanoseconds since the earliest time of the older form.
	return time.Unix(int64(be.Uint64(b)/1e9)+math.MinInt32, int64(be.Uint64(b)%1e9))
}

func (f *FileSystem) content(k fork, size int64) (inode.Content, error) {
	c := inode.Content{Source: f.volume, Size: size}
	var err error
	switch k.format {
	case formatLocal:
		c.Source, c.Extents = bytes.NewReader(k.bytes[:size]), []inode.Extent{{Length: size}}
	case formatExtents:
		err = f.addExtents(&c, k.bytes[:16*k.extents])
	case formatTree:
		var found uint64
		if found, err = f.addTree(&c, be.Uint16(k.bytes), be.Uint16(k.bytes[2:]), k.bytes[4:], k.extents); err == nil && found != k.extents {
			err = inode.Damaged("a file has %d of its %d extents", found, k.extents)
		}
	default:
		err = inode.Damaged("an inode has the format %d", k.format)
	}
	return c, err
}

func (f *FileSystem) addExtents(c *inode.Content, records []byte) error {
	for ; len(records) > 0; records = records[16:] {
		high, low := be.Uint64(records), be.Uint64(records[8:])
		// Blocks that are reserved and not yet written hold stale bytes, and read as zeros.
		if high>>63 != 0 {
			continue
		}
		e := inode.Extent{Offset: int64(high>>9) * f.blockSize, At: f.blockAt(high&511<<43 | low>>21), Length: int64(low&(1<<21-1)) * f.blockSize}
		if err := c.Add(e); err != nil {
			return err
		}
	}
	return nil
}

// addTree walks a node of a tree of extents, and counts them. It stops when it has found more than the limit.
func (f *FileSystem) addTree(c *inode.Content, level, count uint16, body []byte, limit uint64) (found uint64, err error) {
	if level == 0 {
		return uint64(count), f.addExtents(c, body[:16*int(count)])
	}
	// The pointers follow as many keys as the node has room for.
	pointers := body[len(body)/16*8:]
	for i := 0; i < int(count) && found <= limit; i++ {
		b, err := inode.Read(f.volume, f.blockAt(be.Uint64(pointers[8*i:])), f.blockSize)
		if err == nil {
			err = verify(b, 0, "BMA3", 64)
		}
		if err != nil {
			return 0, err
		}
		if be.Uint16(b[4:]) != level-1 || be.Uint16(b[6:]) == 0 {
			return 0, inode.Damaged("a tree of extents has a node out of place")
		}
		below, err := f.addTree(c, level-1, be.Uint16(b[6:]), b[72:], limit-found)
		if err != nil {
			return 0, err
		}
		found += below
	}
	return found, nil
}

func (f *FileSystem) target(k fork, size int64) (string, error) {
	if k.format == formatLocal {
		return string(k.bytes[:size]), nil
	}
	c, err := f.content(k, size)
	if err != nil {
		return "", err
	}
	var target []byte
	for _, e := range c.Extents {
		piece, err := remotePiece(f.volume, e.At, e.Length, "XSLM")
		if err != nil {
			return "", err
		}
		target = append(target, piece...)
	}
	if int64(len(target)) != size {
		return "", inode.Damaged("a link has %d of its %d bytes", len(target), size)
	}
	return string(target), nil
}

func remotePiece(r io.ReaderAt, at, length int64, magic string) ([]byte, error) {
	b, err := inode.Read(r, at, length)
	if err == nil {
		err = verify(b, 0, magic, 12)
	}
	if err != nil {
		return nil, err
	}
	return b[remoteHeader:][:be.Uint32(b[8:])], nil
}
