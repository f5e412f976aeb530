package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// Folder is the path of a folder that holds one published image. Its earlier versions lie beside it.
type Folder string

// resolve follows links, so that a link to the folder stays a link.
func (f Folder) resolve() (Folder, error) {
	dir, err := filepath.Abs(string(f))
	if real, linkErr := filepath.EvalSymlinks(dir); linkErr == nil {
		dir = real
	}
	return Folder(dir), err
}

func (f Folder) file(name string) string { return filepath.Join(string(f), name) }

// hidden names a working file beside the folder.
func (f Folder) hidden(name string) string {
	return filepath.Join(filepath.Dir(string(f)), "."+filepath.Base(string(f))+".hpcimage-"+name)
}

func (f Folder) dir() atomicfile.Dir {
	return atomicfile.Dir{Path: string(f), Stage: string(f.stage()), Ours: func(dir string) []string { return Folder(dir).ours() }}
}

// lock lets one process at a time change the folder, and clears up after one that was killed.
func (f Folder) lock(ctx context.Context) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o755); err != nil {
		return nil, err
	}
	if release, err = filelock.Acquire(ctx, f.hidden("lock"), nil); err != nil {
		return nil, err
	}
	if err = errors.Join(f.dir().Recover(), f.recoverVersions()); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// stage is where the folder's next content is made.
func (f Folder) stage() Folder { return Folder(f.hidden("new")) }

// replace has fill make a new folder beside this one, and then swaps the two. The caller holds the lock.
func (f Folder) replace(ctx context.Context, fill func(stage Folder) error) error {
	defer f.tidy()
	if err := f.dir().Begin(); err != nil {
		return err
	}
	if err := fill(f.stage()); err != nil {
		return err
	}
	return f.commit(ctx)
}

func (f Folder) commit(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.dir().Commit(); err != nil {
		return fmt.Errorf("replacing %s: %w\nIf it is a mount point, publish to a folder inside it.", f, err)
	}
	return nil
}

// tidy drops the stage. What cannot be removed now goes with the next publication.
func (f Folder) tidy() { _ = f.dir().Recover() }

// sums gives the digests that SHA256SUMS lists, by name. Sums that do not list a publication are damaged, or not ours.
func (f Folder) sums() map[string]string {
	data, _ := os.ReadFile(f.file(sumsFile))
	sums := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if digest, name, ok := strings.Cut(strings.TrimSpace(line), "  "); ok && name == filepath.Base(name) {
			sums[name] = digest
		}
	}
	if sums[publicationFile] == "" {
		return nil
	}
	return sums
}

// ours names the files that publishing wrote. Without the sums, it goes by the publication.
func (f Folder) ours() []string {
	if sums := f.sums(); sums != nil {
		return append(slices.Sorted(maps.Keys(sums)), sumsFile)
	}
	if p, err := f.publication(); err == nil && p.Version > 0 {
		return append([]string{p.Image, sumsFile}, documentFiles...)
	}
	return nil
}

// Check refuses a folder with anything in it that publishing did not write, which would not be about the next image.
func (f Folder) Check() error {
	strays, err := atomicfile.Strays(string(f), f.ours())
	if err != nil {
		return exit.With(exit.Usage, fmt.Errorf("reading the output folder: %w", err))
	}
	if len(strays) > 0 {
		return exit.With(exit.Usage, fmt.Errorf("%s holds %q, which publishing did not write and will not delete\n"+
			"Move it away, or publish to another folder.", f, strays[0]))
	}
	return nil
}

// linkInto gives another folder our files.
func (f Folder) linkInto(ctx context.Context, other Folder) error {
	for _, name := range f.ours() {
		if exists(f.file(name)) {
			if err := link(ctx, f.file(name), other.file(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// link copies only where the file system has no hard links.
func link(ctx context.Context, from, to string) (err error) {
	if os.Link(from, to) != nil {
		_, err = diskfile.Copy(ctx, from, to)
	}
	return err
}

func (f Folder) verify(ctx context.Context) error {
	sums := f.sums()
	if sums == nil {
		return exit.With(exit.Image, fmt.Errorf("%s is missing or damaged", sumsFile))
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		got, err := diskfile.Digest(ctx, f.file(name))
		if err != nil {
			return err
		}
		if got != sums[name] {
			return exit.With(exit.Image, fmt.Errorf("%s no longer has the SHA-256 that %s lists", name, sumsFile))
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
