package disk

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

// merge joins every volume to the root, and makes the fstab suit a disk with a single one.
func (s *system) merge(ctx context.Context, note func(string)) error {
	lines := slices.Clone(s.fstab)
	// restricted has the options of the bind mounts that have been added.
	restricted := map[string][]string{}
	for _, m := range s.mounts() {
		v := s.volumeOf(m)
		earlier, joined := s.points[v]
		var err error
		switch {
		case m.point == "/" || m.kind == "swap" && v != nil:
			lines[m.line] = ""
		case v == nil && (m.point == "/"+espMount || m.kind == "swap" && !m.optional()):
			note(fmt.Sprintf("Removing %s from /etc/fstab, since it is not on the base's disk", m.source))
			lines[m.line] = ""
		case m.optional() && (v == nil || joined && firstDisk.MatchString(m.source)):
			// It is another disk, which a node may have.
		case v == nil:
			if err = s.missing(ctx); err == nil {
				err = fmt.Errorf("%s is not on the disk\nIf the system can do without it, give it the option nofail.", m.source)
			}
		case joined && m.point == earlier:
			lines[m.line] = ""
		case joined:
			lines[m.line] = bindLine(earlier, m.point, m.restrictions())
		default:
			if err = s.joinAloud(ctx, v, m.point, note); err == nil {
				lines[m.line] = keepRestrictions(m, restricted, note)
			}
		}
		if err != nil {
			return fmt.Errorf("line %d of the disk's /etc/fstab mounts %s: %w", m.line+1, m.point, err)
		}
	}
	if err := s.joinTheRest(ctx, note); err != nil {
		return err
	}
	if _, f := s.resolve("/etc/fstab"); !slices.Equal(lines, s.fstab) {
		text := []byte(strings.Join(lines, ""))
		f.Content = inode.Content{Source: bytes.NewReader(text), Size: int64(len(text)), Extents: []inode.Extent{{Length: int64(len(text))}}}
	}
	return nil
}

func (s *system) joinAloud(ctx context.Context, v *volume, point string, note func(string)) error {
	covered, err := s.join(ctx, v, point)
	if err != nil {
		return err
	}
	note(fmt.Sprintf("Taking %s from %s", point, v))
	if hidden := countFiles(covered); hidden > 0 {
		note(fmt.Sprintf("Files that this volume covers, and that the base's system cannot see, are left out: %d", hidden))
	}
	return nil
}

// countFiles does not count folders, since installers leave mount points under mount points.
func countFiles(folder *file) (n int) {
	if folder == nil {
		return 0
	}
	for _, f := range folder.children {
		if n += countFiles(f); !f.isFolder() {
			n++
		}
	}
	return n
}

// joinTheRest deals with the volumes that the fstab does not name. systemd mounts an ESP by itself.
func (s *system) joinTheRest(ctx context.Context, note func(string)) error {
	for _, v := range s.volumes {
		if _, joined := s.points[v]; joined || !v.holdsFiles() {
			continue
		}
		top, err := s.read(ctx, v)
		_, esp := s.resolve(espMount)
		switch {
		case err != nil || len(top.children) == 0:
		case v.esp && countFiles(esp) == 0:
			err = s.joinAloud(ctx, v, "/"+espMount, note)
		case v.esp:
			note(fmt.Sprintf("%s, an ESP that the base's fstab does not mount, is left out", v))
		default:
			err = fmt.Errorf("%s holds files, and the disk's /etc/fstab does not say where they belong\nGive it a line there, or remove it from the disk.", v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keepRestrictions gives the line that takes the place of a merged volume's. A folder that is bound to itself can
// have options such as noexec, with which hardened images guard /tmp.
func keepRestrictions(m mount, restricted map[string][]string, note func(string)) string {
	options := m.restrictions()
	if m.point == "/usr" || m.point == "/boot" || strings.HasPrefix(m.point, "/boot/") {
		// The initramfs and GRUB's scripts would take such a mount for a volume.
		if len(options) > 0 && m.kind != "vfat" {
			note(fmt.Sprintf("%s is now a folder of the root, without the options %s", m.point, strings.Join(options, ",")))
		}
		return ""
	}
	// A bind mount starts with the options of the mount that it is in.
	for parent := path.Dir(m.point); len(parent) > 1; parent = path.Dir(parent) {
		for _, option := range restricted[parent] {
			undo := map[string]string{"ro": "rw", "nodev": "dev", "nosuid": "suid", "noexec": "exec"}[option]
			if undo != "" && !slices.Contains(options, option) && !slices.Contains(options, undo) {
				options = append(options, undo)
			}
		}
	}
	if len(options) == 0 {
		return ""
	}
	restricted[m.point] = options
	if len(m.restrictions()) == 0 {
		// With no flag to set, mount(8) before util-linux 2.39 would leave the inherited ones alone.
		options = append(slices.Clone(options), "relatime")
	}
	return bindLine(m.point, m.point, options)
}

func bindLine(from, to string, options []string) string {
	return fmt.Sprintf("%s %s none %s 0 0\n", fstabEscaper.Replace(from), fstabEscaper.Replace(to), strings.Join(append([]string{"bind"}, options...), ","))
}
