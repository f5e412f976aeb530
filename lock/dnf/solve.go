package dnf

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
	"github.com/hpcimage/packer-plugin-hpc/lock/solver"
)

// Request is what Solve is asked.
type Request struct {
	solver.Request
	// Release is the OS's major version.
	Release string
	Arch    string
	Sources []Source
}

// Solve returns the whole closure of the steps' packages, each under the first step that needs it.
func Solve(ctx context.Context, r Request) ([]solver.Package, error) {
	dir, remove, err := tempdir.New("", "dnf")
	if err != nil {
		return nil, err
	}
	defer remove()
	q, err := r.prepare(ctx, dir)
	if err != nil {
		return nil, err
	}
	offered, err := q.ask(ctx)
	if err != nil {
		return nil, err
	}
	r.Loose, r.Keep = slices.Clone(r.Loose), maps.Clone(r.Keep)
	for i, p := range r.Loose {
		stated := offered.Loose[slices.IndexFunc(offered.Loose, func(o offer) bool { return o.Path == q.Loose[i] })]
		if r.Loose[i].Version = stated.Version; stated.Name != p.Name {
			return nil, solver.Misnamed(p, stated.Name)
		}
	}
	for {
		if err := r.pin(&q, offered.Packages); err != nil {
			return nil, err
		}
		solution, err := q.ask(ctx)
		switch {
		case err != nil:
			return nil, err
		case solution.Unmet == "":
			return r.locate(ctx, q.Indexes, solution.Packages)
		case r.Hold || !r.release(solution.Unmet):
			return nil, solver.Unsolvable(solution.Unmet)
		}
	}
}

// prepare fetches the indexes and the loose packages, and returns the question for the offers.
func (r Request) prepare(ctx context.Context, dir string) (question, error) {
	q := question{Dir: dir, Release: r.Release, Arch: r.Arch, Names: r.Names()}
	for i, p := range r.Loose {
		q.Loose = append(q.Loose, filepath.Join(dir, fmt.Sprintf("loose-%d.rpm", i)))
		file, err := r.Fetch(p)
		if err == nil {
			err = os.Symlink(file, q.Loose[i])
		}
		if err != nil {
			return q, err
		}
	}
	for _, s := range r.Sources {
		for i, folder := range s.folders() {
			q.Indexes = append(q.Indexes, index{ID: s.id(i), Dir: filepath.Join(dir, s.id(i)), Exclude: s.Exclude, Hotfixes: s.ModuleHotfixes, source: s, folder: folder})
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range q.Indexes {
		x := &q.Indexes[i]
		group.Go(func() error {
			if err := os.Mkdir(x.Dir, 0o700); err != nil {
				return err
			}
			if err := x.fetch(ctx); err != nil {
				return fmt.Errorf("fetching the signed index of %s: %w\nCheck the mirror, and the repository's key.", x.source.Name, err)
			}
			return nil
		})
	}
	return q, group.Wait()
}

// release lets go of the kept packages that a failure names, and reports whether there were any.
func (r Request) release(reasons string) bool {
	before := len(r.Keep)
	maps.DeleteFunc(r.Keep, func(name, _ string) bool { return strings.Contains(reasons, " "+name+"-") })
	return len(r.Keep) < before
}

func (r Request) locate(ctx context.Context, indexes []index, solution []offer) (packages []solver.Package, err error) {
	for _, o := range solution {
		p := solver.Package{Name: o.Name, Version: o.Version, Size: o.Size, SHA256: o.SHA256}
		i := slices.IndexFunc(indexes, func(x index) bool { return x.ID == o.Index })
		if loose := slices.IndexFunc(r.Loose, func(p solver.Package) bool { return p.Name == o.Name }); loose >= 0 {
			p = r.Loose[loose]
		} else if p.Repository, p.Path = indexes[i].source.Name, path.Join(indexes[i].folder, o.Path); p.SHA256 == "" || !filepath.IsLocal(p.Path) {
			return nil, fmt.Errorf("%s gives no SHA-256, or no path within itself, for %s", p.Repository, p.Name)
		} else if !indexes[i].signed {
			file, err := r.Fetch(p)
			if err != nil {
				return nil, err
			}
			if err := indexes[i].verifyPackage(ctx, file); err != nil {
				return nil, fmt.Errorf("%s has no signed index, and its key does not vouch for %s: %w\nCheck the mirror, and the repository's key.", p.Repository, p.Name, err)
			}
		}
		p.Step = r.Steps[o.Step].Recipe
		packages = append(packages, p)
	}
	return packages, nil
}
