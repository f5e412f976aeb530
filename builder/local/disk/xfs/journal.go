package xfs

import (
	"cmp"
	"io"
	"sort"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const (
	logBlockSize = 512
	recordMagic  = 0xfeedbabe
	// A record has at most 256 KiB, and a block of header for each 32 KiB.
	recordBlocks = 256 << 10 / logBlockSize
	headerCovers = 32 << 10
	flagUnmount  = 0x20
)

// journal is the log: a ring of blocks, each stamped with the number of the lap in which it was written.
type journal struct {
	volume        io.ReaderAt
	start, blocks int64
}

// check fails unless the newest record is that of an unmount. The superblock has no flag for this.
func (j journal) check() error {
	var failed error
	read := func(i int64) []byte {
		b, err := inode.Read(j.volume, j.start+(i+j.blocks)%j.blocks*logBlockSize, logBlockSize)
		failed = cmp.Or(failed, err)
		return b
	}
	lap := func(i int64) uint32 {
		b := read(i)
		if be.Uint32(b) == recordMagic {
			b = b[4:]
		}
		return be.Uint32(b)
	}
	newest := lap(0)
	if newest == 0 {
		return failed
	}
	head := int64(sort.Search(int(j.blocks), func(i int) bool { return lap(int64(i)) != newest }))
	for at := head - 1; at >= head-2*recordBlocks; at-- {
		header := read(at)
		if be.Uint32(header) != recordMagic {
			continue
		}
		data := at + max(1, (int64(be.Uint32(header[320:]))+headerCovers-1)/headerCovers)
		end := data + (int64(be.Uint32(header[12:]))+logBlockSize-1)/logBlockSize
		if operations := be.Uint32(header[40:]); end == head && operations == 1 && read(data)[9]&flagUnmount != 0 {
			return failed
		}
		break
	}
	return cmp.Or(failed, inode.ErrDirty)
}
