package disk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/lvm"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

// volume is a partition or a logical volume.
type volume struct {
	// name is for people, and sources are what an fstab may call it.
	name    string
	sources []string
	// partition counts from 1, and is 0 for any other volume.
	partition int
	esp       bool
	content   inode.Content
	// kind is blkid's name for what the volume holds. It is empty if blkid finds nothing.
	kind       string
	unreadable error
	// top is the file system's top folder, once it has been read.
	top *file
}

func (v *volume) String() string {
	if v.kind == "" {
		return v.name
	}
	return fmt.Sprintf("%s (%s)", v.name, v.kind)
}

// holdsFiles is false for swap, and for the raw code of a BIOS or PReP boot loader.
func (v *volume) holdsFiles() bool { return v.unreadable != nil || v.kind != "" && v.kind != "swap" }

// openDisk is a disk image that is being read, in raw form in a work folder.
type openDisk struct {
	work    string
	raw     *os.File
	volumes []*volume
	// copies are volumes whose journal has been replayed.
	copies []*os.File
}

// open needs room for the raw disk in scratch.
func open(ctx context.Context, image, format, scratch string) (_ *openDisk, err error) {
	d := &openDisk{}
	if d.work, err = os.MkdirTemp(scratch, ".read-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, d.close())
		}
	}()
	if image, err = filepath.Abs(image); err != nil {
		return nil, err
	}
	if format == diskfile.Raw {
		err = os.Symlink(image, filepath.Join(d.work, rawName))
	} else {
		_, err = qemuImg.run(ctx, d.work, "", "convert", "-W", "-f", format, "-O", diskfile.Raw, image, rawName)
	}
	if err != nil {
		return nil, err
	}
	if d.raw, err = os.Open(filepath.Join(d.work, rawName)); err != nil {
		return nil, err
	}
	return d, d.findVolumes(ctx)
}

func (d *openDisk) close() error {
	// Nothing is written through them.
	for _, f := range append(d.copies, d.raw) {
		_ = f.Close()
	}
	return os.RemoveAll(d.work)
}

func (d *openDisk) findVolumes(ctx context.Context) error {
	partitions, err := d.partitions(ctx)
	if err != nil {
		return err
	}
	var physical []inode.Extent
	for _, v := range partitions {
		if err := d.identify(ctx, v); err != nil {
			return err
		}
		if v.kind == "LVM2_member" {
			physical = append(physical, v.content.Extents[0])
		} else {
			d.volumes = append(d.volumes, v)
		}
	}
	logical, err := lvm.Volumes(d.raw, physical)
	if err != nil {
		return unreadable("the disk's LVM", err)
	}
	for _, l := range logical {
		v := &volume{name: "logical volume " + l.Name, sources: l.Paths, content: l.Content, unreadable: l.Unreadable}
		if err := d.identify(ctx, v); err != nil {
			return err
		}
		d.volumes = append(d.volumes, v)
	}
	return nil
}

// partitions takes a disk with no table for one volume.
func (d *openDisk) partitions(ctx context.Context) (found []*volume, err error) {
	size, err := d.raw.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return nil, err
	}
	piece := func(at, length int64) inode.Content {
		return inode.Content{Source: d.raw, Size: length, Extents: []inode.Extent{{At: at, Length: length}}}
	}
	var listing struct {
		Table struct {
			Label, ID  string
			Partitions []struct {
				Node, Type, UUID, Name string
				Start, Size            int64
			}
		} `json:"partitiontable"`
	}
	out, err := sfdisk.run(ctx, d.work, "", "--json", rawName)
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed {
		return nil, err
	} else if !failed {
		// Warnings can come before the listing.
		if err := json.Unmarshal([]byte(out.stdout[max(0, strings.Index(out.stdout, "{")):]), &listing); err != nil {
			return nil, fmt.Errorf("reading what sfdisk says of the disk: %w", err)
		}
	}
	for _, p := range listing.Table.Partitions {
		number, _ := strconv.Atoi(strings.TrimPrefix(p.Node, rawName))
		if listing.Table.Label == "dos" {
			// An extended partition only holds others.
			if slices.Contains([]string{"5", "f", "85"}, p.Type) {
				continue
			}
			p.UUID = fmt.Sprintf("%s-%02x", strings.TrimPrefix(listing.Table.ID, "0x"), number)
		}
		v := &volume{
			name: fmt.Sprint("partition ", number), sources: []string{"PARTUUID=" + strings.ToLower(p.UUID), "PARTLABEL=" + unescape(p.Name)},
			partition: number, esp: p.Type == typeESP || p.Type == "ef", content: piece(p.Start*sectorSize, p.Size*sectorSize),
		}
		if (p.Start+p.Size)*sectorSize > size {
			v.unreadable = inode.Damaged("it reaches beyond the end of the image, which has been cut short")
		}
		found = append(found, v)
	}
	if found == nil {
		found = []*volume{{name: "the whole disk", content: piece(0, size)}}
	}
	return found, nil
}

var blkidLine = regexp.MustCompile(`(?m)^ID_FS_(TYPE|UUID_ENC|LABEL_ENC)=(.*)$`)

func (d *openDisk) identify(ctx context.Context, v *volume) error {
	if v.unreadable != nil {
		return nil //nolint:nilerr // It matters only if the system needs this volume.
	}
	first := v.content.Extents[0]
	out, err := blkid.run(ctx, d.work, "", "--probe", "--output=udev", fmt.Sprint("--offset=", first.At), fmt.Sprint("--size=", first.Length), rawName)
	const nothing, ambivalent = 2, 8
	switch exited, ok := errors.AsType[*exec.ExitError](err); {
	case ok && exited.ExitCode() == ambivalent:
		v.unreadable = errors.New("it has the marks of more than one file system")
	case err != nil && (!ok || exited.ExitCode() != nothing):
		return err
	}
	for _, m := range blkidLine.FindAllStringSubmatch(out.stdout, -1) {
		switch m[1] {
		case "TYPE":
			v.kind = m[2]
		case "UUID_ENC":
			v.sources = append(v.sources, "UUID="+strings.ToLower(m[2]))
		default:
			v.sources = append(v.sources, "LABEL="+unescape(m[2]))
		}
	}
	return nil
}
