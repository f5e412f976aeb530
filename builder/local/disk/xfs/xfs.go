// Package xfs reads version 5 of XFS, and verifies the checksum of each structure that it reads.
// The offsets are those of the kernel's xfs_format.h, xfs_da_format.h and xfs_log_format.h.
package xfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

const (
	featureFileType    = 1 << 0
	featureNeedsRepair = 1 << 4
	// From the file type in folders up to parent pointers.
	knownFeatures = 1<<8 - 1
)

// FileSystem is an XFS that was unmounted cleanly.
type FileSystem struct {
	volume                             io.ReaderAt
	root                               uint64
	blockSize, dirBlockSize, inodeSize int64
	groupBlocks                        int64
	// Numbers of blocks and inodes are bit fields: the allocation group, the block within it, and the inode within that.
	groupBits, inodeBits uint8
}

// Open reads the superblock, and makes sure that the log holds no changes.
func Open(volume io.ReaderAt) (_ *FileSystem, err error) {
	defer inode.CatchOverrun(&err)
	sb, err := inode.Read(volume, 0, 512)
	if err != nil {
		return nil, err
	}
	if version := be.Uint16(sb[100:]) & 0xf; version != 5 {
		return nil, fmt.Errorf("it has version %d of XFS, and only version 5 can be read", version)
	}
	if sb, err = inode.Read(volume, 0, int64(be.Uint16(sb[102:]))); err != nil {
		return nil, err
	}
	if err := verify(sb, 0, "XFSB", 224); err != nil {
		return nil, err
	}
	features, logStart := be.Uint32(sb[216:]), be.Uint64(sb[48:])
	switch {
	case features&featureNeedsRepair != 0 || sb[126] != 0:
		return nil, inode.Damaged("it is marked as unfinished, or as in need of xfs_repair")
	case features&^knownFeatures != 0 || features&featureFileType == 0:
		return nil, fmt.Errorf("it has features of XFS that cannot be read (%#x)", features)
	case logStart == 0 || be.Uint64(sb[16:]) != 0:
		return nil, errors.New("it keeps its log or its real-time files on another device")
	}
	f := &FileSystem{
		volume: volume, root: be.Uint64(sb[56:]), blockSize: int64(be.Uint32(sb[4:])), inodeSize: int64(be.Uint16(sb[104:])),
		groupBlocks: int64(be.Uint32(sb[84:])), groupBits: sb[124], inodeBits: sb[123],
	}
	f.dirBlockSize = f.blockSize << sb[192]
	return f, journal{volume, f.blockAt(logStart), int64(be.Uint32(sb[96:])) * f.blockSize / logBlockSize}.check()
}

// Root is the number of the top folder.
func (f *FileSystem) Root() uint64 { return f.root }

func (f *FileSystem) blockAt(block uint64) int64 {
	return (int64(block>>f.groupBits)*f.groupBlocks + int64(block&(1<<f.groupBits-1))) * f.blockSize
}

// verify checks a structure's magic number and its checksum, which counts its own field as zero.
func verify(b []byte, magicAt int, magic string, sumAt int) error {
	if string(b[magicAt:magicAt+len(magic)]) != magic {
		return inode.Damaged("a structure lacks its mark %q", magic)
	}
	sum := crc32.Update(crc32.Checksum(b[:sumAt], castagnoli), castagnoli, make([]byte, 4))
	if crc32.Update(sum, castagnoli, b[sumAt+4:]) != binary.LittleEndian.Uint32(b[sumAt:]) {
		return inode.Damaged("the checksum of a structure with the mark %q is wrong", magic)
	}
	return nil
}
