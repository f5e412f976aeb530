// Package layers keeps the tree after each step of a build, and stacks the kept layers with overlayfs.
package layers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

// schema is the version of the layers' format. It is part of every key.
const schema = 1

// Spec is all that decides a layer's content.
type Spec struct {
	Schema int    `json:"schema"`
	Parent string `json:"parent"`
	Name   string `json:"name"`
	// Rootless layers mark what they hide with other attributes than root's do.
	Rootless bool `json:"rootless,omitempty"`
	// Inputs are lines that a person can read, so that a miss can name the one that changed.
	Inputs []string `json:"inputs"`
	// Within says that Inputs alone decide the layer. If it changes nothing outside these folders, it then fits any parent.
	Within []string `json:"within,omitempty"`
}

// homes lists the specs under which the layer may be kept, the one that more builds can use first.
func (s Spec) homes() []Spec {
	s.Schema, s.Rootless = schema, namespace.Rootless()
	if s.Within == nil {
		return []Spec{s}
	}
	free := s
	free.Parent = ""
	return []Spec{free, s}
}

// Key names the layer.
func (s Spec) Key() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%d %q %q %q", schema, s.Parent, s.Name, s.Inputs)
	if s.Rootless {
		fmt.Fprint(hash, " rootless")
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// record is a layer's layer.json.
type record struct {
	Spec
	// Digest covers the files, so that a damaged layer is made again and never used.
	Digest string `json:"digest"`
}

func (s *Stack) layerDir(key string) string { return filepath.Join(s.cache, "layers", key) }

// Has reports whether the cache seems to hold a layer. Only Add makes sure. The layer is not pruned until Close.
func (s *Stack) Has(spec Spec) bool {
	return s.layered && slices.ContainsFunc(spec.homes(), func(home Spec) bool {
		held, err := filelock.HoldDir(s.layerDir(home.Key()))
		if err == nil {
			s.awaited = append(s.awaited, held)
			_, err = readRecord(held.Name())
		}
		return err == nil
	})
}

func readRecord(dir string) (r record, err error) {
	data, err := os.ReadFile(filepath.Join(dir, "layer.json"))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// Add puts a layer on the stack. Unless the cache has a sound one, it calls build with the tree to change,
// and with the reason why that is needed.
func (s *Stack) Add(ctx context.Context, spec Spec, waiting func(), build func(tree, reason string) error) error {
	var err error
	if s.layered {
		err = s.add(ctx, spec, waiting, build)
	} else {
		err = build(s.tree(), "")
	}
	if err == nil {
		s.height, s.key = s.height+1, spec.Key()
	}
	return err
}

func (s *Stack) add(ctx context.Context, spec Spec, waiting func(), build func(tree, reason string) error) error {
	homes := spec.homes()
	release, err := filelock.Acquire(ctx, s.layerDir(homes[0].Key())+".lock", waiting)
	if err != nil {
		return err
	}
	defer release()
	i := slices.IndexFunc(homes, func(home Spec) bool { return sound(ctx, s.layerDir(home.Key()), home) })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if i < 0 {
		reason := s.miss(homes[0])
		if i, err = s.make(ctx, homes, func(tree string) error { return build(tree, reason) }); err != nil {
			return err
		}
	}
	dir := s.layerDir(homes[i].Key())
	held, err := filelock.HoldDir(dir)
	if err != nil {
		return err
	}
	s.lower = append(s.lower, layer{dir, homes[i], held})
	// The folder's time says when the layer was last of use.
	return os.Chtimes(dir, time.Time{}, time.Now())
}

// make builds in the scratch folder, so that the cache sees a layer whole or not at all. It returns the index of the layer's home.
func (s *Stack) make(ctx context.Context, homes []Spec, build func(tree string) error) (home int, err error) {
	tree, err := s.Open()
	if err != nil {
		return 0, err
	}
	if err := build(tree); err != nil {
		return 0, err
	}
	if err := s.unmount(); err != nil {
		return 0, err
	}
	if len(homes) > 1 && !within(s.upper(), homes[0].Within) {
		home = 1
	}
	r := record{Spec: homes[home]}
	if r.Digest, err = digest(ctx, s.upper(), byCRC); err != nil {
		return 0, err
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return 0, err
	}
	top, dir := filepath.Dir(s.upper()), s.layerDir(r.Key())
	if err := errors.Join(atomicfile.Write(filepath.Join(top, "layer.json"), data), markSound(ctx, top), os.RemoveAll(dir)); err != nil {
		return 0, err
	}
	return home, os.Rename(top, dir)
}

// within reports whether a layer has nothing but folders outside the given ones.
func within(root string, folders []string) bool {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(folders, path[len(root):]):
			return fs.SkipDir
		case !entry.IsDir():
			return fs.ErrExist
		}
		return nil
	}) == nil
}

// Verify fails if a layer has changed under the build.
func (s *Stack) Verify(ctx context.Context) error {
	for _, l := range s.lower {
		if !sound(ctx, l.dir, l.spec) {
			return cmp.Or(ctx.Err(), fmt.Errorf("the cached layer of %s changed during the build\nBuild again, and it is made anew.", l.spec.Name))
		}
	}
	return nil
}

// Height is the number of layers that have been added.
func (s *Stack) Height() int { return s.height }

// Key identifies the whole tree: the layers, and what has changed since Open. It is empty where nothing is cached.
func (s *Stack) Key(ctx context.Context) (string, error) {
	if !s.layered {
		return "", nil
	}
	changes, err := digest(ctx, s.upper(), bySHA256)
	return s.key + changes, err
}
