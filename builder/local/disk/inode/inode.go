// Package inode describes a file in the same way for every file system that is read from a disk image.
package inode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sort"
	"time"

	"golang.org/x/sys/unix"
)

// FileSystem is a file system that is read without mounting it.
type FileSystem interface {
	Root() uint64
	Inode(number uint64) (*Inode, error)
}

// Inode is all that a file system knows of a file, apart from its names.
type Inode struct {
	// Mode has the type and the permissions, as stat gives them.
	Mode, UID, GID uint32
	Major, Minor   uint32
	Modified       time.Time
	// Attributes are the extended attributes, with the names and values that getxattr uses.
	Attributes map[string][]byte
	// Flags names those of chattr's flags that change what can be done with the file.
	Flags   []string
	Content Content
	// Target is where a symbolic link leads.
	Target string
	// Entries are a folder's, without "." and "..".
	Entries []Entry
}

// Type is one of the S_IF constants.
func (n *Inode) Type() uint32 { return n.Mode & unix.S_IFMT }

// Entry is a name in a folder.
type Entry struct {
	Name   string
	Number uint64
}

// AddEntry leaves out "." and "..".
func (n *Inode) AddEntry(name []byte, number uint64) {
	if s := string(name); s != "." && s != ".." {
		n.Entries = append(n.Entries, Entry{s, number})
	}
}

// Extent is a run of bytes that lies at Offset in a file or volume, and at At in what holds it.
type Extent struct{ Offset, At, Length int64 }

// Content is bytes that are spread over a Source. What no extent covers is a hole.
type Content struct {
	Source io.ReaderAt
	Size   int64
	// Extents are in order, and do not overlap. They may reach beyond Size.
	Extents []Extent
}

// Add appends an extent.
func (c *Content) Add(e Extent) error {
	var last Extent
	if len(c.Extents) > 0 {
		last = c.Extents[len(c.Extents)-1]
	}
	switch end := last.Offset + last.Length; {
	case e.Offset < end || e.At < 0 || e.Length <= 0 || e.Offset+e.Length < 0:
		return Damaged("extents are out of order")
	case last.Length > 0 && e.Offset == end && e.At == last.At+last.Length:
		c.Extents[len(c.Extents)-1].Length += e.Length
	default:
		c.Extents = append(c.Extents, e)
	}
	return nil
}

// ReadAt gives zeros for a hole.
func (c Content) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset > c.Size {
		return 0, io.EOF
	}
	end := min(offset+int64(len(p)), c.Size)
	clear(p)
	first := sort.Search(len(c.Extents), func(i int) bool { return c.Extents[i].Offset+c.Extents[i].Length > offset })
	for _, e := range c.Extents[first:] {
		from, to := max(offset, e.Offset), min(end, e.Offset+e.Length)
		if from >= to {
			break
		}
		if err := Fill(c.Source, p[from-offset:to-offset], e.At+from-e.Offset); err != nil {
			return 0, err
		}
	}
	if n := int(end - offset); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

// Fill reads all of p.
func Fill(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if offset < 0 || errors.Is(err, io.EOF) {
		return Damaged("data lies beyond the end of the volume")
	}
	return err
}

// Read gives so many bytes at an offset.
func Read(r io.ReaderAt, offset, length int64) ([]byte, error) {
	// No one structure of these formats is larger.
	if length < 0 || length > 16<<20 {
		return nil, Damaged("a structure claims %d bytes", length)
	}
	p := make([]byte, length)
	return p, Fill(r, p, offset)
}

var (
	// ErrDamaged means that the bytes contradict their format.
	ErrDamaged = errors.New("it is damaged")
	// ErrDirty means that the last changes are in the journal alone.
	ErrDirty = errors.New("it was not unmounted cleanly, so its last changes are only in its journal")
)

// Damaged gives an ErrDamaged with its cause.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// CatchOverrun is deferred by a reader. A length or offset on the disk that leads out of its block then gives an error.
func CatchOverrun(err *error) {
	switch cause := recover().(type) {
	case nil:
	case runtime.Error:
		*err = Damaged("%v", cause)
	default:
		panic(cause)
	}
}

// The attributes that hold a file's ACL, and the one that a folder hands down.
const (
	AccessACL  = "system.posix_acl_access"
	DefaultACL = "system.posix_acl_default"
)

// ACL is an access control list in the form of getxattr. Each file system stores another form.
type ACL []byte

// NewACL starts an empty list.
func NewACL() ACL { return binary.LittleEndian.AppendUint32(nil, 2) }

// NamesID reports whether an entry with this tag is for a named user or group.
func NamesID(tag uint16) bool { return tag == 2 || tag == 8 }

// With adds an entry.
func (a ACL) With(tag, permissions uint16, id uint32) ACL {
	if !NamesID(tag) {
		id = ^uint32(0)
	}
	le := binary.LittleEndian
	return le.AppendUint32(le.AppendUint16(le.AppendUint16(a, tag), permissions), id)
}
