package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Dir is a folder that is replaced whole. It keeps its owner, group and mode, and the files that others have put there.
// One process at a time may work on it.
type Dir struct {
	Path string
	// Stage is where the next content is made. It and the names that begin with it are ours alone.
	Stage string
	// Ours names what we wrote into a whole folder.
	Ours func(dir string) []string
}

// Stage only ever holds our own files. The folder that is replaced passes through one of these two.
func (d Dir) swap() string  { return d.Stage + ".swap" }
func (d Dir) aside() string { return d.Stage + ".old" }

// Begin makes an empty stage that is no more open than the folder.
func (d Dir) Begin() error {
	if err := d.Recover(); err != nil {
		return err
	}
	if absent(d.Path) {
		return os.Mkdir(d.Stage, 0o755)
	}
	if err := os.Mkdir(d.Stage, 0o700); err != nil {
		return err
	}
	return CopyAccess(d.Path, d.Stage, 0o700)
}

// Commit puts the stage in the folder's place.
// NFS and Lustre cannot exchange two names, so there the folder is absent for a moment, but never mixed.
func (d Dir) Commit() error { return d.commit(exchange) }

func (d Dir) commit(exchange func(a, b string) error) error {
	if err := errors.Join(shareAccess(d.Stage), syncDir(d.Stage)); err != nil {
		return err
	}
	if absent(d.Path) {
		return os.Rename(d.Stage, d.Path)
	}
	if err := os.Rename(d.Stage, d.swap()); err != nil {
		return err
	}
	err := CopyAccess(d.Path, d.swap(), 0)
	if err == nil && exchange(d.swap(), d.Path) != nil {
		if err = os.Rename(d.Path, d.aside()); err == nil {
			err = os.Rename(d.swap(), d.Path)
		}
	}
	_ = d.Recover() // the folder is whole either way, and the next Begin tries again
	return err
}

// Remove takes a folder with no strays away in one step, since half of one would pass for somebody else's files.
func (d Dir) Remove() error {
	if err := os.Rename(d.Path, d.swap()); err != nil {
		return err
	}
	return d.Recover()
}

// Leftovers lists what Recover would remove.
func (d Dir) Leftovers() (paths []string) {
	for _, path := range []string{d.Stage, d.swap(), d.aside()} {
		if !absent(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Recover drops the stage, and clears up after a process that was killed. The folder is then the old one or the new.
func (d Dir) Recover() error {
	if absent(d.Path) && !absent(d.aside()) {
		if err := os.Rename(d.aside(), d.Path); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(d.Stage); err != nil {
		return err
	}
	for _, old := range d.Leftovers() {
		if err := d.retire(old); err != nil {
			return err
		}
	}
	return nil
}

// retire hands others' files back to the folder, and removes the rest.
func (d Dir) retire(old string) error {
	_ = os.Chmod(old, 0o700) // it may have been read-only, and may be another user's
	strays, err := Strays(old, d.Ours(old))
	if err == nil && len(strays) > 0 {
		err = os.MkdirAll(d.Path, 0o755)
	}
	if err != nil {
		return err
	}
	for _, name := range strays {
		if err := os.Rename(filepath.Join(old, name), unused(filepath.Join(d.Path, name))); err != nil {
			return err
		}
	}
	// Half removed under its old name, it could no longer say which files are ours.
	if err := os.Rename(old, d.Stage); err != nil {
		return err
	}
	return os.RemoveAll(d.Stage)
}

// SetAside frees a name that somebody else's file has.
func SetAside(path string) error { return os.Rename(path, unused(path)) }

func unused(path string) string {
	for !absent(path) {
		path += ".kept"
	}
	return path
}

// Strays names all in a folder but the plain files that are ours. A missing folder has none.
func Strays(dir string, ours []string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !slices.Contains(ours, entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
