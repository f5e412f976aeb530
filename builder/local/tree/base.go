package tree

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// unpackBase fills the tree from the stack's disk image or root archive.
func (t *Tree) unpackBase(ctx context.Context, tree string) error {
	base := t.pinned.Plan.Base
	t.Progress.Doing("Unpacking " + base.Name)
	path, err := t.files.get(ctx, lock.BaseOf(t.pinned.Plan)[0])
	if err != nil {
		return err
	}
	if base.Format == recipes.BaseDisk {
		err = disk.Extract(ctx, path, tree, t.Layers.Scratch(), t.Progress.Say)
	} else {
		err = t.unpackArchive(ctx, tree, path)
	}
	if err == nil && t.runOnHost(ctx, tree, "test", "-d", "etc", "-a", "-d", "usr") != nil {
		err = fmt.Errorf("it has no /etc and /usr at its top\nPack an archive from within the root, as in: tar -C ROOT -cf base.tar .")
	}
	if err == nil {
		err = disk.ForgetVolumes(tree, t.Progress.Say)
	}
	if err != nil {
		return exit.With(exit.Image, fmt.Errorf("unpacking %s: %w", base.Name, err))
	}
	return nil
}

// tar only warns of an attribute that it cannot set.
const untarScript = `said=$(LC_ALL=C tar "$@" 2>&1) || { printf '%s\n' "$said"; exit 1; }
! printf '%s\n' "$said" | grep -F 'Cannot set'`

// unpackArchive leaves out /dev, which the kernel fills, and the labels, which are made anew.
// It takes ACLs from their attributes, since --acls would look the names in them up on this host.
func (t *Tree) unpackArchive(ctx context.Context, tree, path string) error {
	return t.runOnHost(ctx, tree, "sh", "-c", untarScript, "tar", "-xpf", path, "--numeric-owner", "--xattrs", "--xattrs-include=security.capability",
		"--xattrs-include=user.*", "--xattrs-include=system.posix_acl_*", "--anchored", "--exclude=./dev/*", "--exclude=dev/*")
}

// runOnHost runs a program of the host's in the tree's folder. All else is read-only, so that no link can lead a write out of it.
func (t *Tree) runOnHost(ctx context.Context, tree string, argv ...string) error {
	args := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--bind", tree, tree, "--chdir", tree, "--unshare-net", "--unshare-pid", "--die-with-parent",
		"--cap-drop", "CAP_SYS_ADMIN", "--", "sh", "-c", `umask 022; exec "$@"`, "sh"}
	if out, err := exec.CommandContext(ctx, "bwrap", append(args, argv...)...).CombinedOutput(); err != nil {
		lines := strings.Split(strings.TrimSpace(string(out)), "\n")
		return fmt.Errorf("%s: %w\n%s", argv[0], err, strings.Join(lines[:min(10, len(lines))], "\n"))
	}
	return nil
}
