package ext4

import (
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const attributesMagic = 0xea020000

// prefixes are the beginnings of attributes' names, which are stored as numbers.
var prefixes = map[byte]string{0: "", 1: "user.", 2: inode.AccessACL, 3: inode.DefaultACL, 4: "trusted.", 6: "security.", 7: "system."}

// attributes lie in the spare room of the inode, and in one more block.
func (f *FileSystem) attributes(r record) (map[string][]byte, error) {
	found := map[string][]byte{}
	if spare := r.bytes[r.end():]; len(spare) >= 8 && le.Uint32(spare) == attributesMagic {
		if err := f.addAttributes(found, spare[4:], spare[4:]); err != nil {
			return nil, err
		}
	}
	block := int64(le.Uint32(r.bytes[104:])) | int64(le.Uint16(r.bytes[118:]))<<32
	if block == 0 {
		return found, nil
	}
	b, err := f.block(block)
	if err != nil {
		return nil, err
	}
	if le.Uint32(b) != attributesMagic || f.checksums && sum(f.seed, le.AppendUint64(nil, uint64(block)), b[:16], make([]byte, 4), b[20:]) != le.Uint32(b[16:]) {
		return nil, inode.Damaged("the block of a file's attributes is wrong")
	}
	return found, f.addAttributes(found, b[32:], b)
}

func (f *FileSystem) addAttributes(found map[string][]byte, entries, values []byte) error {
	for ; le.Uint32(entries) != 0; entries = entries[(16+int(entries[0])+3)&^3:] {
		prefix, known := prefixes[entries[1]]
		name := prefix + string(entries[16:][:entries[0]])
		if !known {
			return fmt.Errorf("its attribute %q is of a kind that cannot be read (%d)", name, entries[1])
		}
		value, err := f.value(entries, values)
		if err != nil {
			return err
		}
		if name == inode.AccessACL || name == inode.DefaultACL {
			value = aclOf(value)
		}
		found[name] = value
	}
	return nil
}

func (f *FileSystem) value(entry, values []byte) ([]byte, error) {
	holder, size := le.Uint32(entry[4:]), le.Uint32(entry[8:])
	if holder == 0 {
		return values[le.Uint16(entry[2:]):][:size], nil
	}
	// A large value has an inode of its own.
	r, err := f.record(uint64(holder))
	if err != nil {
		return nil, err
	}
	c, err := f.content(r, nil)
	if err != nil {
		return nil, err
	}
	return inode.Read(c, 0, int64(size))
}

func aclOf(b []byte) inode.ACL {
	acl := inode.NewACL()
	for b = b[4:]; len(b) > 0; {
		if tag, permissions := le.Uint16(b), le.Uint16(b[2:]); inode.NamesID(tag) {
			acl, b = acl.With(tag, permissions, le.Uint32(b[4:])), b[8:]
		} else {
			acl, b = acl.With(tag, permissions, 0), b[4:]
		}
	}
	return acl
}
