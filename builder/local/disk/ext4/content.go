package ext4

import (
	"bytes"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const (
	extentMagic = 0xf30a
	maxDepth    = 5
	// An extent that claims more blocks is reserved and not yet written. It holds stale bytes, and reads as zeros.
	maxWritten   = 1 << 15
	directBlocks = 12
)

func (f *FileSystem) content(r record, inline []byte) (inode.Content, error) {
	c := inode.Content{Source: f.volume, Size: r.size()}
	var err error
	switch b := r.blockMap(); {
	case r.flags()&flagInline != 0:
		c.Source, c.Extents = bytes.NewReader(inline), []inode.Extent{{Length: int64(len(inline))}}
	case r.flags()&flagExtents != 0:
		err = f.addExtents(&c, r.seed, b, min(maxDepth, le.Uint16(b[6:])))
	default:
		// After the direct blocks come a block of pointers, a tree of two levels, and one of three.
		err = f.addBlocks(&c, b[:4*directBlocks], 0, 1)
		first, span := int64(directBlocks), int64(1)
		for i := directBlocks; i < mapSize/4 && err == nil; i++ {
			span *= f.blockSize / 4
			err = f.addBlocks(&c, b[4*i:][:4], first, span)
			first += span
		}
	}
	return c, err
}

func (f *FileSystem) addExtents(c *inode.Content, seed uint32, node []byte, depth uint16) error {
	if le.Uint16(node) != extentMagic || le.Uint16(node[6:]) != depth {
		return inode.Damaged("a tree of extents has a node out of place")
	}
	for i := range int(le.Uint16(node[2:])) {
		var err error
		entry := node[12+12*i:][:12]
		if depth > 0 {
			err = f.addNode(c, seed, int64(le.Uint32(entry[4:]))|int64(le.Uint16(entry[8:]))<<32, depth-1)
		} else if count := int64(le.Uint16(entry[4:])); count <= maxWritten {
			at := int64(le.Uint32(entry[8:])) | int64(le.Uint16(entry[6:]))<<32
			err = c.Add(inode.Extent{Offset: int64(le.Uint32(entry)) * f.blockSize, At: at * f.blockSize, Length: count * f.blockSize})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *FileSystem) addNode(c *inode.Content, seed uint32, block int64, depth uint16) error {
	b, err := f.block(block)
	if err != nil {
		return err
	}
	if end := 12 + 12*int(le.Uint16(b[4:])); f.checksums && sum(seed, b[:end]) != le.Uint32(b[end:]) {
		return inode.Damaged("the checksum of a file's extents is wrong")
	}
	return f.addExtents(c, seed, b, depth)
}

// addBlocks follows the pointers of ext2 and ext3. Each stands for span blocks of the file, from the block first on.
func (f *FileSystem) addBlocks(c *inode.Content, pointers []byte, first, span int64) error {
	for ; len(pointers) > 0 && first*f.blockSize < c.Size; pointers, first = pointers[4:], first+span {
		var err error
		switch block := int64(le.Uint32(pointers)); {
		case block == 0:
		case span == 1:
			err = c.Add(inode.Extent{Offset: first * f.blockSize, At: block * f.blockSize, Length: f.blockSize})
		default:
			var below []byte
			if below, err = f.block(block); err == nil {
				err = f.addBlocks(c, below, first, span/(f.blockSize/4))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
