package layers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

// Stack is one build's tree. It has to be used within a private mount namespace.
type Stack struct {
	cache string
	// scratch is this build's own folder, and release gives up the lock that marks it as in use.
	scratch string
	release func()
	// layered is false where nothing is cached, and the tree is a plain folder.
	layered bool
	lower   []layer
	// awaited holds the cached layers that later steps are going to stand on.
	awaited []*os.File
	// key is that of the last of height layers.
	key     string
	height  int
	mounted bool
}

// layer is a cached layer that the tree stands on. held keeps it from being pruned.
type layer struct {
	dir  string
	spec Spec
	held *os.File
}

// New starts an empty tree. It removes what killed builds have left in the cache.
func New(ctx context.Context, cache string, layered bool) (*Stack, error) {
	work := filepath.Join(cache, "work")
	// The trees hold setuid programs, which other users of the host must not reach.
	if err := errors.Join(os.MkdirAll(work, 0o700), os.MkdirAll(filepath.Join(cache, "layers"), 0o700)); err != nil {
		return nil, err
	}
	// Without this lock, another build could take a new folder for an abandoned one.
	release, err := filelock.Acquire(ctx, work+".lock", nil)
	if err != nil {
		return nil, err
	}
	defer release()
	sweep(work)
	s := &Stack{cache: cache, layered: layered}
	if s.scratch, err = os.MkdirTemp(work, scratchPrefix); err != nil {
		return nil, err
	}
	if s.release, err = filelock.Acquire(ctx, filepath.Join(s.scratch, "lock"), nil); err != nil {
		return nil, err
	}
	return s, os.Mkdir(s.tree(), 0o755)
}

// Scratch is a folder that lasts as long as the build.
func (s *Stack) Scratch() string { return s.scratch }

func (s *Stack) tree() string  { return filepath.Join(s.scratch, "tree") }
func (s *Stack) upper() string { return filepath.Join(s.scratch, "top", "tree") }

// Probe tries overlayfs, and falls back to a plain folder if the cache's file system cannot carry it.
func (s *Stack) Probe() error {
	if !s.layered {
		return nil
	}
	_, err := s.Open()
	s.layered = err == nil
	return errors.Join(err, s.unmount())
}

// Open returns the tree with a fresh top layer, which takes all changes.
func (s *Stack) Open() (string, error) {
	if !s.layered {
		return s.tree(), nil
	}
	work, empty := filepath.Join(s.scratch, "overlay"), filepath.Join(s.scratch, "empty")
	if err := errors.Join(s.unmount(), os.RemoveAll(filepath.Dir(s.upper())), os.RemoveAll(work)); err != nil {
		return "", err
	}
	for _, dir := range []string{s.upper(), work, empty} {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return "", err
		}
	}
	// By descriptor, since the options have no way to quote a path, and only a page of room.
	var paths []string
	dirs := []string{s.upper(), work, empty}
	for _, l := range s.lower {
		dirs = append(dirs, filepath.Join(l.dir, "tree"))
	}
	for _, dir := range dirs {
		file, err := os.Open(dir)
		if err != nil {
			return "", err
		}
		defer file.Close()
		paths = append(paths, fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	}
	slices.Reverse(paths[2:])
	// volatile skips every sync. What a power cut leaves half written fails its digest.
	options := fmt.Sprintf("upperdir=%s,workdir=%s,lowerdir=%s,index=off,metacopy=off,volatile", paths[0], paths[1], strings.Join(paths[2:], ":"))
	if namespace.Rootless() {
		options += ",userxattr"
	}
	if err := mountOverlay(s.tree(), options); err != nil {
		return "", fmt.Errorf("mounting overlayfs in %s: %w", s.cache, err)
	}
	s.mounted = true
	return s.tree(), nil
}

func (s *Stack) unmount() error {
	if !s.mounted {
		return nil
	}
	s.mounted = false
	return detach(s.tree())
}

// Close removes all but the cached layers.
func (s *Stack) Close() error {
	defer s.release()
	for _, l := range s.lower {
		defer l.held.Close()
	}
	for _, held := range s.awaited {
		defer held.Close()
	}
	if err := s.unmount(); err != nil {
		return err
	}
	return os.RemoveAll(s.scratch)
}
