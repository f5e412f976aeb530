package xfs

import "github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"

// entries reads a folder. Its size covers the blocks with the names, and not the index that follows them.
func (f *FileSystem) entries(n *inode.Inode, k fork, size int64) error {
	if k.format == formatLocal {
		addShortEntries(n, k.bytes[:size:size])
		return nil
	}
	c, err := f.content(k, size)
	if err != nil {
		return err
	}
	var at int64
	for _, e := range c.Extents {
		// A folder's block can span extents, and a folder that has shrunk has holes.
		for at = max(at, e.Offset); at < min(size, e.Offset+e.Length); at += f.dirBlockSize {
			b, err := inode.Read(c, at, f.dirBlockSize)
			if err == nil {
				err = addBlockEntries(n, b)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addShortEntries reads a folder that fits into its inode.
func addShortEntries(n *inode.Inode, b []byte) {
	count, width := b[0], 4
	if b[1] > 0 {
		width = 8
	}
	b = b[2+width:]
	for range count {
		// The length of the name, an offset, the name, the file's type and its number.
		end := 3 + int(b[0])
		var number uint64
		for _, digit := range b[end+1:][:width] {
			number = number<<8 | uint64(digit)
		}
		n.AddEntry(b[3:end], number)
		b = b[end+1+width:]
	}
}

func addBlockEntries(n *inode.Inode, b []byte) error {
	const header, free = 64, 0xffff
	magic, end := "XDD3", len(b)
	// A folder of one block has its index at that block's end.
	if string(b[:4]) == "XDB3" {
		magic, end = "XDB3", len(b)-8-8*int(be.Uint32(b[len(b)-8:]))
	}
	if err := verify(b, 0, magic, 4); err != nil {
		return err
	}
	for b = b[header:end]; len(b) > 0; {
		length := int(be.Uint16(b[2:]))
		if be.Uint16(b) != free {
			// The number, the length of the name, the name, the file's type and an offset.
			n.AddEntry(b[9:][:b[8]], be.Uint64(b))
			length = (12 + int(b[8]) + 7) &^ 7
		}
		if length == 0 {
			return inode.Damaged("a folder has a gap of no length")
		}
		b = b[length:]
	}
	return nil
}
