package ext4

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const (
	coreSize = 128
	// mapSize is the room for the map of a file's blocks. A short link, a device's number or a small file takes its place.
	mapSize = 60

	flagEncrypted = 0x800
	flagExtents   = 0x80000
	flagInline    = 0x10000000
)

var flagNames = []struct {
	bit  uint32
	name string
}{{0x10, "immutable"}, {0x20, "append-only"}, {0x100000, "under fs-verity"}, {0x40000000, "case-insensitive"}}

// record is an inode as it is stored.
type record struct {
	bytes []byte
	// seed starts the checksum of the inode, and of each block that belongs to it.
	seed uint32
}

func (r record) flags() uint32    { return le.Uint32(r.bytes[32:]) }
func (r record) blockMap() []byte { return r.bytes[40:][:mapSize:mapSize] }

func (r record) size() int64 {
	return int64(le.Uint32(r.bytes[4:])) | int64(le.Uint32(r.bytes[108:]))<<32
}

// end is where the fields end, and the attributes begin.
func (r record) end() int {
	if len(r.bytes) == coreSize {
		return coreSize
	}
	return coreSize + int(le.Uint16(r.bytes[coreSize:]))
}

func (r record) modified() time.Time {
	var extra int64
	if r.end() >= 140 {
		extra = int64(le.Uint32(r.bytes[136:]))
	}
	return time.Unix(int64(int32(le.Uint32(r.bytes[16:])))+extra&3<<32, extra>>2)
}

func (f *FileSystem) record(number uint64) (record, error) {
	at, err := f.inodeAt(number)
	if err != nil {
		return record{}, err
	}
	b, err := inode.Read(f.volume, at, f.inodeSize)
	if err != nil {
		return record{}, err
	}
	r := record{b, sum(f.seed, le.AppendUint32(nil, uint32(number)), b[100:104])}
	stored, mask := uint32(le.Uint16(b[124:])), uint32(0xffff)
	clear(b[124:126])
	if r.end() >= 132 {
		stored, mask = stored|uint32(le.Uint16(b[130:]))<<16, 0xffffffff
		clear(b[130:132])
	}
	if f.checksums && sum(r.seed, b)&mask != stored {
		return r, inode.Damaged("the checksum of inode %d is wrong", number)
	}
	if le.Uint16(b[26:]) == 0 || r.size() < 0 {
		return r, inode.Damaged("inode %d is not in use", number)
	}
	return r, nil
}

// Inode reads a file's inode, with its attributes and all else but a regular file's data.
func (f *FileSystem) Inode(number uint64) (_ *inode.Inode, err error) {
	defer inode.CatchOverrun(&err)
	r, err := f.record(number)
	if err != nil {
		return nil, err
	}
	if r.flags()&flagEncrypted != 0 {
		return nil, errors.New("it is encrypted")
	}
	halves := func(low, high int) uint32 {
		return uint32(le.Uint16(r.bytes[low:])) | uint32(le.Uint16(r.bytes[high:]))<<16
	}
	n := &inode.Inode{Mode: uint32(le.Uint16(r.bytes)), UID: halves(2, 120), GID: halves(24, 122), Modified: r.modified()}
	for _, flag := range flagNames {
		if r.flags()&flag.bit != 0 {
			n.Flags = append(n.Flags, flag.name)
		}
	}
	if n.Attributes, err = f.attributes(r); err != nil {
		return nil, err
	}
	// What an inline file has beyond the room of the map is kept as an attribute.
	inline := slices.Concat(r.blockMap(), n.Attributes["system.data"])
	delete(n.Attributes, "system.data")
	switch n.Type() {
	case unix.S_IFCHR, unix.S_IFBLK:
		old, wide := le.Uint32(r.blockMap()), le.Uint32(r.blockMap()[4:])
		if n.Major, n.Minor = old>>8&0xff, old&0xff; old == 0 {
			n.Major, n.Minor = wide>>8&0xfff, wide&0xff|wide>>12&0xfff00
		}
	case unix.S_IFDIR:
		if r.flags()&flagInline != 0 {
			// The parent's number comes first.
			return n, f.addEntries(n, inline[4:])
		}
		err = f.entries(n, r)
	case unix.S_IFREG:
		n.Content, err = f.content(r, inline)
	case unix.S_IFLNK:
		n.Target, err = f.target(r, inline)
	}
	return n, err
}

func (f *FileSystem) target(r record, inline []byte) (string, error) {
	if r.size() < mapSize {
		return string(inline[:r.size()]), nil
	}
	c, err := f.content(r, inline)
	if err != nil {
		return "", err
	}
	target, err := inode.Read(c, 0, c.Size)
	return string(target), err
}

func (f *FileSystem) entries(n *inode.Inode, r record) error {
	c, err := f.content(r, nil)
	if err != nil {
		return err
	}
	for _, e := range c.Extents {
		for at := e.Offset; at < min(c.Size, e.Offset+e.Length); at += f.blockSize {
			b, err := inode.Read(c, at, f.blockSize)
			if err != nil {
				return err
			}
			// The blocks of an index have no such tail, and read as if they held no names.
			body, tail := b[:len(b)-12], b[len(b)-12:]
			if f.checksums && bytes.HasPrefix(tail, []byte{0, 0, 0, 0, 12, 0, 0, 0xde}) && !f.isIndex(b, at, r) && sum(r.seed, body) != le.Uint32(tail[8:]) {
				return inode.Damaged("the checksum of a folder is wrong")
			}
			if err := f.addEntries(n, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// isIndex tells a block of a folder's index, in which the tail of an earlier use can linger.
func (f *FileSystem) isIndex(b []byte, at int64, r record) bool {
	const flagIndexed = 0x1000
	return r.flags()&flagIndexed != 0 && (at == 0 || f.entryLength(b) == len(b))
}

func (f *FileSystem) entryLength(b []byte) int {
	length := int(le.Uint16(b[4:]))
	if f.blockSize == 1<<16 && (length == 0 || length == 1<<16-1) {
		return 1 << 16
	}
	return length
}

func (f *FileSystem) addEntries(n *inode.Inode, b []byte) error {
	for len(b) > 0 {
		length := f.entryLength(b)
		if length < 8+int(b[6]) {
			return inode.Damaged("a folder has an entry that is shorter than its name")
		}
		if number := le.Uint32(b); number != 0 {
			n.AddEntry(b[8:][:b[6]], uint64(number))
		}
		b = b[length:]
	}
	return nil
}
