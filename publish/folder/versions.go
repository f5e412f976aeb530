package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/stored"
)

// DefaultKeep is how many earlier versions a folder keeps unless told otherwise.
const DefaultKeep = 2

// History is what a folder holds, and what it can return to.
type History struct {
	// Current has the version 0 if nothing is published.
	Current Publication `json:"current,omitzero"`
	// Kept lists the other versions, newest first.
	Kept []Publication `json:"kept"`
	// Withdrawn has the digests of the images that were rolled back.
	Withdrawn []string `json:"withdrawn,omitempty"`

	// damage is why the current publication cannot be read.
	damage error
}

func (f Folder) versions() string { return string(f) + ".versions" }

func (f Folder) version(n int) Folder { return Folder(filepath.Join(f.versions(), strconv.Itoa(n))) }

// next passes over numbers that somebody else's files have taken.
func (f Folder) next(h History) int {
	n := h.Current.Version + 1
	if len(h.Kept) > 0 {
		n = max(n, h.Kept[0].Version+1)
	}
	for exists(string(f.version(n))) {
		n++
	}
	return n
}

// History reads the folder and its versions.
func (f Folder) History() (History, error) {
	f, err := f.resolve()
	if err != nil {
		return History{}, err
	}
	h := History{Kept: []Publication{}}
	if h.Current, h.damage = f.publication(); errors.Is(h.damage, stored.ErrNewer) || errors.Is(h.damage, fs.ErrPermission) {
		return History{}, h.damage
	}
	entries, err := os.ReadDir(f.versions())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return History{}, err
	}
	for _, entry := range entries {
		// Anything else in there is not ours, and a damaged version must not hold up the next image.
		n, _ := strconv.Atoi(entry.Name())
		if p, err := f.version(n).publication(); err == nil && entry.Name() == strconv.Itoa(p.Version) && n > 0 && n != h.Current.Version {
			h.Kept = append(h.Kept, p)
		}
	}
	slices.SortFunc(h.Kept, func(a, b Publication) int { return b.Version - a.Version })
	if h.damage != nil {
		h.Current = f.salvage(f.next(h))
	}
	h.Withdrawn = h.withdrawn()
	return h, nil
}

// withdrawn needs no record of rollbacks: only one of those puts a kept version above the current one,
// or between the newest and the one that it replaced.
func (h History) withdrawn() []string {
	newest := h.Current
	for _, p := range h.Kept {
		// A salvaged publication has no time, and has lost what it knew.
		if p.Version > newest.Version || newest.Published.IsZero() {
			newest = p
		}
	}
	digests := slices.Clone(newest.Withdrawn)
	for _, p := range h.Kept {
		if h.Current.Version > 0 && p.Version > h.Current.Version || newest.Replaces > 0 && p.Version > newest.Replaces && p.Version < newest.Version {
			digests = append(digests, p.SHA256)
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(digests))), func(digest string) bool { return digest == h.Current.SHA256 })
}

// keep files the current version before it is replaced, so that no crash can lose it.
func (f Folder) keep(ctx context.Context, h History) (err error) {
	if h.Current.Version == 0 {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("keeping version %d: %w", h.Current.Version, err)
		}
	}()
	place := f.version(h.Current.Version)
	if err := f.makeVersions(); err != nil {
		return err
	}
	if info, err := os.Lstat(string(place)); err == nil && !info.IsDir() {
		if err := atomicfile.SetAside(string(place)); err != nil {
			return err
		}
	}
	return place.replace(ctx, func(stage Folder) error {
		if err := errors.Join(atomicfile.CopyAccess(string(f), string(stage), 0o700), f.linkInto(ctx, stage)); err != nil || h.damage == nil {
			return err
		}
		// The image is kept and known as withdrawn. Its sums no longer hold, so no rollback returns to it.
		data, err := stored.Encode(h.Current, "")
		return cmp.Or(err, atomicfile.Write(stage.file(publicationFile), data))
	})
}

// makeVersions makes the versions' folder no more open than the folder is now, and no more than it was.
func (f Folder) makeVersions() error {
	folder, err := os.Stat(string(f))
	if err != nil {
		return err
	}
	had, err := os.Stat(f.versions())
	if errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(os.Mkdir(f.versions(), 0o700), atomicfile.CopyAccess(string(f), f.versions(), 0o700))
	}
	if err != nil || had.Mode()&^folder.Mode()&0o077 == 0 && atomicfile.SameGroup(had, folder) {
		return err
	}
	return cmp.Or(atomicfile.CopyAccess(string(f), f.versions(), 0o700), os.Chmod(f.versions(), folder.Mode()&^(0o077&^had.Mode())|0o700))
}

var versionAtWork = regexp.MustCompile(`^\.(\d+)\.hpcimage-new`)

func (f Folder) recoverVersions() error {
	// Earlier releases worked under these two names.
	err := errors.Join(os.RemoveAll(f.hidden("kept")), os.RemoveAll(f.hidden("discarded")))
	entries, _ := os.ReadDir(f.versions())
	for _, entry := range entries {
		if match := versionAtWork.FindStringSubmatch(entry.Name()); match != nil {
			err = errors.Join(err, Folder(filepath.Join(f.versions(), match[1])).dir().Recover())
		}
	}
	return err
}

// discard spares a version into which someone has put a file of their own.
func (f Folder) discard(version int) error {
	if place := f.version(version); place.Check() == nil {
		return place.dir().Remove()
	}
	return nil
}

// prune keeps each image once, and first the one that a rollback would return to, even where newer ones were rolled back.
func (f Folder) prune(keep int) error {
	h, err := f.History()
	if previous, ok := h.previous(); ok {
		h.Kept = slices.Insert(slices.DeleteFunc(h.Kept, func(p Publication) bool { return p.Version == previous.Version }), 0, previous)
	}
	if err == nil && len(h.Kept) > 0 {
		err = f.makeVersions()
	}
	images := []string{h.Current.SHA256}
	for _, p := range h.Kept {
		if len(images) <= keep && !slices.Contains(images, p.SHA256) {
			images = append(images, p.SHA256)
		} else {
			err = errors.Join(err, f.discard(p.Version))
		}
	}
	return err
}
