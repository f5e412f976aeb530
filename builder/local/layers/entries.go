package layers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// KeyShape matches a layer's key.
var KeyShape = regexp.MustCompile(`^[0-9a-f]{64}$`)

// NameOf gives the step that made a cached layer.
func NameOf(dir string) string {
	r, _ := readRecord(dir)
	return r.Name
}

// Remove takes a layer out of the cache, unless a build is making or using it.
func Remove(dir string) error {
	release, err := filelock.Try(dir + ".lock")
	if err != nil {
		return err
	}
	defer release()
	return filelock.RemoveIdle(dir)
}

// A CI system's cache keeps neither owners nor attributes nor devices, and a layer needs all three.
var tarFlags = []string{"--use-compress-program", "zstd -T0 -1", "--numeric-owner", "--xattrs", "--xattrs-include=*", "--xattrs-exclude=security.selinux"}

// Pack writes a layer as one file.
func Pack(ctx context.Context, dir, file string) error {
	held, err := filelock.HoldDir(dir)
	if err != nil {
		return err
	}
	defer held.Close()
	return tar(ctx, "--create", "--force-local", "--file", file, "--directory", dir, "layer.json", "tree")
}

// Unpack puts a packed layer into the cache, if it is whole.
func (s *Stack) Unpack(ctx context.Context, key, file string) error {
	stage := filepath.Join(s.scratch, key)
	defer os.RemoveAll(stage)
	if err := os.Mkdir(stage, 0o755); err != nil {
		return err
	}
	if err := tar(ctx, "--extract", "--force-local", "--file", file, "--directory", stage, "--same-owner", "--same-permissions", "layer.json", "tree"); err != nil {
		return err
	}
	if r, err := readRecord(stage); err != nil || r.Key() != key || !sound(ctx, stage, r.Spec) {
		return errors.New("its content is not what its record says")
	}
	release, err := filelock.Acquire(ctx, s.layerDir(key)+".lock", nil)
	if err != nil {
		return err
	}
	defer release()
	if err := os.Rename(stage, s.layerDir(key)); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func tar(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "tar", append(tarFlags, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("tar: %w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}
