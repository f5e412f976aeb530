package disk

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk/inode"
)

// ErrNoRoot means that the disk's files cannot be read from outside.
var ErrNoRoot = errors.New("the system on the disk cannot be read without a boot")

// system is a disk's root file system, and the volumes that have been joined to it so far.
type system struct {
	*openDisk
	root *file
	// fstab has the lines of /etc/fstab, with their ends.
	fstab []string
	// points says where each volume has been joined.
	points map[*volume]string
}

// findSystem looks for the root. /usr and /var may be empty there, and be volumes of their own.
func (d *openDisk) findSystem(ctx context.Context) (*system, error) {
	var found, confirmed []*system
	var names []string
	var problems []error
	for _, v := range d.volumes {
		if !v.holdsFiles() || v.kind == "vfat" {
			continue
		}
		top, err := d.read(ctx, v)
		if _, onDisk := errors.AsType[unreadableError](err); onDisk {
			problems = append(problems, err)
			continue
		} else if err != nil {
			return nil, err
		}
		if !top.children["etc"].isFolder() || !top.children["usr"].isFolder() && !top.children["var"].isFolder() {
			continue
		}
		s := &system{openDisk: d, root: top, points: map[*volume]string{v: "/"}}
		if _, f := s.resolve("/etc/fstab"); f != nil && f.Type() == unix.S_IFREG {
			text, err := inode.Read(f.Content, 0, f.Content.Size)
			if err != nil {
				return nil, fmt.Errorf("reading /etc/fstab of %s: %w", v, err)
			}
			s.fstab = slices.Collect(strings.Lines(string(text)))
		}
		found, names = append(found, s), append(names, v.String())
		if slices.ContainsFunc(parseFstab(s.fstab), func(m mount) bool { return m.point == "/" && m.names(v) }) {
			confirmed = append(confirmed, s)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(confirmed) == 1:
		return confirmed[0], nil
	case len(found) > 1:
		return nil, fmt.Errorf("%w: %s each hold a system\n%s", ErrNoRoot, strings.Join(names, " and "), archiveAdvice)
	case problems != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoRoot, errors.Join(problems...))
	}
	return nil, fmt.Errorf("%w: none of its volumes has /etc beside /usr or /var\nName the image of a disk with an installed Linux.", ErrNoRoot)
}

// resolve follows the links in a path, as the running system would. The file is nil if there is none.
func (s *system) resolve(name string) (resolved string, f *file) {
	resolved, f = "/", s.root
	for rest, hops := strings.Split(name, "/"), 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest, f = rest[1:], s.lookUp(next)
		if f == nil || f.Type() != unix.S_IFLNK || hops == 40 {
			resolved = next
			continue
		}
		if hops++; path.IsAbs(f.Target) {
			resolved = "/"
		}
		rest = append(strings.Split(f.Target, "/"), rest...)
	}
	return resolved, f
}

func namesIn(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
}

func (s *system) lookUp(name string) *file {
	f := s.root
	for _, part := range namesIn(name) {
		if f = f.children[part]; f == nil {
			break
		}
	}
	return f
}

// mounts lists the lines of the fstab that are about a device, parents first.
func (s *system) mounts() []mount {
	mounts := slices.DeleteFunc(parseFstab(s.fstab), func(m mount) bool { return !m.onDevice() })
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(namesIn(a.point)) - len(namesIn(b.point)) })
	return mounts
}

// volumeOf is nil for a device that is not on this disk.
func (s *system) volumeOf(m mount) *volume {
	if i := slices.IndexFunc(s.volumes, m.names); i >= 0 {
		return s.volumes[i]
	}
	return nil
}

// missing explains why no volume fits a line of the fstab, if the volume may be one that cannot be read.
func (s *system) missing(ctx context.Context) error {
	for _, v := range s.volumes {
		if _, joined := s.points[v]; !joined && v.unreadable != nil {
			_, err := s.read(ctx, v)
			return err
		}
	}
	return nil
}

// join puts a volume's files at a mount point, and returns the folder that they cover, if there was one.
func (s *system) join(ctx context.Context, v *volume, point string) (covered *file, err error) {
	top, err := s.read(ctx, v)
	if err != nil {
		return nil, err
	}
	point, covered = s.resolve(point)
	parent := s.root
	for _, part := range namesIn(path.Dir(point)) {
		// systemd makes a mount point that is not there.
		if parent.isFolder() && parent.children[part] == nil {
			parent.children[part] = newFolder()
		}
		if parent = parent.children[part]; !parent.isFolder() {
			break
		}
	}
	if point == "/" || !parent.isFolder() || covered != nil && !covered.isFolder() {
		return nil, unreadableError{fmt.Errorf("%s cannot be mounted at %q, which is not a folder below the root\nCorrect the disk's /etc/fstab.", v, point)}
	}
	parent.children[path.Base(point)], s.points[v] = top, point
	return covered, nil
}
