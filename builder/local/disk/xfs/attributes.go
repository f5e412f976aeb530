package xfs

import (
	"math"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const (
	attributeLocal      = 1 << 0
	attributeTrusted    = 1 << 1
	attributeSecurity   = 1 << 2
	attributeParent     = 1 << 3
	attributeIncomplete = 1 << 7

	leafMagic = "\x3b\xee"
	nodeMagic = "\x3e\xbe"
)

type attributes map[string][]byte

func (a attributes) add(flags byte, name, value []byte) {
	switch name := string(name); {
	case flags&attributeParent != 0:
		// A pointer to the file's folder is XFS's own affair.
	case flags&attributeSecurity != 0:
		a["security."+name] = value
	case flags&attributeTrusted == 0:
		a["user."+name] = value
	case name == "SGI_ACL_FILE":
		a[inode.AccessACL] = aclOf(value)
	case name == "SGI_ACL_DEFAULT":
		a[inode.DefaultACL] = aclOf(value)
	default:
		a["trusted."+name] = value
	}
}

func aclOf(b []byte) inode.ACL {
	acl := inode.NewACL()
	for i := range int(be.Uint32(b)) {
		entry := b[4+12*i:]
		acl = acl.With(uint16(be.Uint32(entry)), be.Uint16(entry[8:]), be.Uint32(entry[4:]))
	}
	return acl
}

func (f *FileSystem) attributes(k fork) (attributes, error) {
	found := attributes{}
	if k.format == formatLocal {
		b := k.bytes[4:]
		for range k.bytes[2] {
			name, value := int(b[0]), int(b[1])
			found.add(b[2], b[3:][:name], b[3+name:][:value])
			b = b[3+name+value:]
		}
		return found, nil
	}
	c, err := f.content(k, math.MaxInt64)
	if err != nil || len(c.Extents) == 0 {
		return found, err
	}
	// Down the left edge of the tree, and then along the chain of leaves.
	seen := map[uint32]bool{}
	for block := uint32(0); !seen[block]; {
		seen[block] = true
		b, err := inode.Read(c, int64(block)*f.blockSize, f.blockSize)
		if err != nil {
			return nil, err
		}
		if string(b[8:10]) == nodeMagic {
			block, err = be.Uint32(b[68:]), verify(b, 8, nodeMagic, 12)
		} else if block, err = be.Uint32(b), f.addLeaf(found, c, b); block == 0 {
			return found, err
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, inode.Damaged("the blocks of a file's attributes form a loop")
}

func (f *FileSystem) addLeaf(found attributes, c inode.Content, b []byte) error {
	if err := verify(b, 8, leafMagic, 12); err != nil {
		return err
	}
	for i := range int(be.Uint16(b[56:])) {
		entry := b[80+8*i:]
		flags, record := entry[6], b[be.Uint16(entry[4:]):]
		switch {
		case flags&attributeIncomplete != 0:
		case flags&attributeLocal != 0:
			found.add(flags, record[3:][:record[2]], record[3+int(record[2]):][:be.Uint16(record)])
		default:
			var value []byte
			for block := int64(be.Uint32(record)); len(value) < int(be.Uint32(record[4:])); block++ {
				piece, err := remotePiece(c, block*f.blockSize, f.blockSize, "XARM")
				if err != nil {
					return err
				}
				value = append(value, piece...)
			}
			found.add(flags, record[9:][:record[8]], value)
		}
	}
	return nil
}
