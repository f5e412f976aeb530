// Package lvm finds the logical volumes on a disk image. LVM's own tools want block devices.
package lvm

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

const sectorSize = 512

// Volume is a logical volume.
type Volume struct {
	// Name has the form GROUP/VOLUME.
	Name string
	// Paths are what udev calls it.
	Paths []string
	// Content says where on the disk it lies, unless it is Unreadable.
	Content    inode.Content
	Unreadable error
}

// Volumes lists the logical volumes in the given physical volumes of a disk.
func Volumes(disk io.ReaderAt, physical []inode.Extent) (volumes []Volume, err error) {
	defer inode.CatchOverrun(&err)
	starts, groups := map[string]int64{}, map[string]section{}
	for _, p := range physical {
		id, text, err := readLabel(io.NewSectionReader(disk, p.At, p.Length))
		if err != nil {
			return nil, err
		}
		starts[id] = p.At
		for _, group := range parse(text).sections {
			if other, known := groups[group.id()]; !known || other.number("seqno", 0) < group.number("seqno", 0) {
				groups[group.id()] = group
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(groups)) {
		group := groups[id]
		for _, lv := range group.section("logical_volumes").sections {
			// The others are the parts of a pool, a mirror or a snapshot.
			if !slices.Contains(lv.values["status"], `"VISIBLE"`) {
				continue
			}
			mapped := strings.ReplaceAll(group.name, "-", "--") + "-" + strings.ReplaceAll(lv.name, "-", "--")
			v := Volume{Name: group.name + "/" + lv.name, Content: inode.Content{Source: disk}}
			v.Paths = []string{"/dev/" + v.Name, "/dev/mapper/" + mapped, "/dev/disk/by-id/dm-name-" + mapped, "/dev/disk/by-id/dm-uuid-LVM-" + id + lv.id()}
			v.Unreadable = addSegments(&v.Content, group, lv, starts)
			volumes = append(volumes, v)
		}
	}
	return volumes, nil
}

func addSegments(c *inode.Content, group, lv section, starts map[string]int64) error {
	unit := group.number("extent_size", 0) * sectorSize
	for _, segment := range lv.sections {
		// LVM calls a linear segment one with a single stripe.
		if kind := segment.text("type", 0); kind != "striped" || segment.number("stripe_count", 0) != 1 {
			return fmt.Errorf("it is a %s volume, and only linear ones can be read", kind)
		}
		pv := group.section("physical_volumes").section(segment.text("stripes", 0))
		start, here := starts[pv.id()]
		if !here {
			return errors.New("a part of it lies on another disk")
		}
		e := inode.Extent{
			Offset: segment.number("start_extent", 0) * unit, Length: segment.number("extent_count", 0) * unit,
			At: start + pv.number("pe_start", 0)*sectorSize + segment.number("stripes", 1)*unit,
		}
		if e.Offset != c.Size {
			return inode.Damaged("its segments leave a gap")
		}
		if err := c.Add(e); err != nil {
			return err
		}
		c.Size += e.Length
	}
	if c.Size == 0 {
		return inode.Damaged("it has no segments")
	}
	return nil
}
