package lvm

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

var le = binary.LittleEndian

// sum is CRC-32 from LVM's own first value, with no inversion at either end.
func sum(b []byte) uint32 { return ^crc32.Update(^uint32(0xf597a6cf), crc32.IEEETable, b) }

// readLabel gives a physical volume's id, and the text that describes its group. A volume need not have a copy of that.
func readLabel(volume io.ReaderAt) (id string, text []byte, err error) {
	for sector := range int64(4) {
		label, err := inode.Read(volume, sector*sectorSize, sectorSize)
		if err != nil {
			return "", nil, err
		}
		if !bytes.HasPrefix(label, []byte("LABELONE")) || sum(label[20:]) != le.Uint32(label[16:]) {
			continue
		}
		header := label[le.Uint32(label[20:]):]
		// Two lists of offsets and sizes follow, each ended by zeros: the areas of data, and those of metadata.
		areas := header[40:]
		for le.Uint64(areas) != 0 {
			areas = areas[16:]
		}
		if at := int64(le.Uint64(areas[16:])); at != 0 {
			text, err = readText(volume, at)
		}
		return string(header[:32]), text, err
	}
	return "", nil, inode.Damaged("it has no sound label")
}

// readText reads the newest text in an area of metadata, which is a ring after a sector of header.
func readText(volume io.ReaderAt, area int64) ([]byte, error) {
	const flagIgnored = 1
	header, err := inode.Read(volume, area, sectorSize)
	if err != nil {
		return nil, err
	}
	if sum(header[4:]) != le.Uint32(header) {
		return nil, inode.Damaged("the checksum of its metadata's header is wrong")
	}
	ring, at, size := int64(le.Uint64(header[32:])), int64(le.Uint64(header[40:])), int64(le.Uint64(header[48:]))
	if at == 0 || le.Uint32(header[60:])&flagIgnored != 0 {
		return nil, nil
	}
	first := min(size, ring-at)
	pieces := []inode.Extent{{At: area + at, Length: first}, {Offset: first, At: area + sectorSize, Length: size - first}}
	text, err := inode.Read(inode.Content{Source: volume, Size: size, Extents: pieces}, 0, size)
	if err == nil && sum(text) != le.Uint32(header[56:]) {
		err = inode.Damaged("the checksum of its metadata is wrong")
	}
	return bytes.TrimRight(text, "\x00"), err
}
