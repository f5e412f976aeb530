// Package vhd sends a qcow2 or raw disk to a page blob as a fixed VHD, without making that file first.
package vhd

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

const (
	page = 512
	mib  = 1 << 20
	// Azure's bounds for a disk that is uploaded and then becomes a gallery version.
	smallest = 20 * mib
	largest  = 2040 << 30
)

// Image is a disk, seen as a fixed VHD: its bytes, then a footer.
type Image struct {
	file    *os.File
	size    int64
	extents []extent
	id      [16]byte
}

// extent is a part of the disk that its file holds, in the words of qemu-img map.
type extent struct {
	Start, Length int64
	Data, Zero    bool
	// Offset is where in the file it is. A compressed extent has none.
	Offset *int64
}

// Open maps a disk. The id goes into the footer, so that the same disk always gives the same VHD.
func Open(ctx context.Context, path string, id [16]byte) (*Image, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	format, err := diskfile.FormatOf(ctx, path)
	if err != nil {
		return nil, err
	}
	out, err := diskfile.QemuImg(ctx, "map", "--output=json", "-f", format, path)
	if err != nil {
		return nil, err
	}
	m := &Image{id: id}
	if err := json.Unmarshal(out, &m.extents); err != nil {
		return nil, fmt.Errorf("reading the map of %s: %w", path, err)
	}
	for _, e := range m.extents {
		m.size += e.Length
	}
	// Padding would leave the partition table's backup in the wrong place.
	if m.size%mib != 0 || m.size < smallest || m.size > largest {
		return nil, exit.With(exit.Image, fmt.Errorf("%s has %d bytes, and Azure takes whole MiB from 20 MiB to 2040 GiB\nBuild it with such a size.", path, m.size))
	}
	m.extents = slices.DeleteFunc(m.extents, func(e extent) bool { return !e.Data || e.Zero })
	if slices.ContainsFunc(m.extents, func(e extent) bool { return e.Offset == nil }) {
		return openUnpacked(ctx, path, id)
	}
	m.file, err = os.Open(path)
	return m, err
}

// openUnpacked is for a compressed qcow2, which cannot be read in place. The open copy needs no name.
func openUnpacked(ctx context.Context, path string, id [16]byte) (*Image, error) {
	work, err := os.MkdirTemp(filepath.Dir(path), ".unpacked-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(work)
	raw := filepath.Join(work, "disk.raw")
	if _, err := diskfile.QemuImg(ctx, "convert", "-f", diskfile.QCOW2, "-O", diskfile.Raw, path, raw); err != nil {
		return nil, err
	}
	return Open(ctx, raw, id)
}

// Close lets go of the disk.
func (m *Image) Close() error { return m.file.Close() }

// Size is the VHD's, with its footer.
func (m *Image) Size() int64 { return m.size + page }

func (m *Image) footer() []byte {
	f := make([]byte, page)
	copy(f, "conectix")
	binary.BigEndian.PutUint32(f[8:], 2)           // features: the bit that is always set
	binary.BigEndian.PutUint32(f[12:], 0x00010000) // the format's version
	binary.BigEndian.PutUint64(f[16:], 1<<64-1)    // a fixed disk has no further header
	copy(f[28:], "hpci")
	copy(f[36:], "Wi2k")
	binary.BigEndian.PutUint64(f[40:], uint64(m.size))
	binary.BigEndian.PutUint64(f[48:], uint64(m.size))
	// The largest geometry tells a reader to go by the size, which no geometry would give exactly.
	copy(f[56:], []byte{0xff, 0xff, 16, 255})
	binary.BigEndian.PutUint32(f[60:], 2) // fixed
	copy(f[68:], m.id[:])
	var sum uint32
	for _, b := range f {
		sum += uint32(b)
	}
	binary.BigEndian.PutUint32(f[64:], ^sum)
	return f
}
