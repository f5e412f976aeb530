package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func writeESP(ctx context.Context, work string, spec Spec, c content, at extent) error {
	// One sector to a cluster, or a FAT32 this small would have fewer clusters than firmware accepts.
	_, err := mkfsVFAT.run(ctx, work, "", "-F", "32", "-s", "1", "-n", "ESP", "-i", strings.ReplaceAll(spec.ESPSerial, "-", ""),
		"--offset", fmt.Sprint(at.start/sectorSize), rawName, fmt.Sprint(at.size/kib))
	if err != nil {
		return err
	}
	args := []string{"-i", fmt.Sprintf("%s@@%d", rawName, at.start), "-s", "-m", "-Q"}
	for _, entry := range c.esp {
		if !strings.Contains(entry.path, "/") {
			args = append(args, filepath.Join(spec.Tree, espMount, entry.path))
		}
	}
	_, err = mcopy.run(ctx, work, "", append(args, "::/")...)
	return err
}

// mke2fsConfig stands in for the host's, whose newer features (orphan_file, metadata_csum_seed) the boot loader
// and e2fsck of an older image refuse.
const mke2fsConfig = `[defaults]
	base_features = sparse_super,large_file,filetype,resize_inode,dir_index,ext_attr
	default_mntopts = acl,user_xattr
	enable_periodic_fsck = 0
	inode_size = 256
[fs_types]
	ext4 = {
		features = has_journal,extent,huge_file,flex_bg,64bit,dir_nlink,extra_isize
	}
`

const mke2fsConfigName = "mke2fs.conf"

func writeRoot(ctx context.Context, work string, spec Spec, c content, at extent) error {
	if err := os.WriteFile(filepath.Join(work, mke2fsConfigName), []byte(mke2fsConfig), 0o600); err != nil {
		return err
	}
	inodes := max(at.size/(16*kib), c.inodes+c.inodes/4)
	_, err := mke2fs.run(ctx, work, "", "-q", "-F", "-t", "ext4", "-T", "default", "-b", fmt.Sprint(blockSize),
		"-N", fmt.Sprint(inodes), "-m", "1", "-L", "root", "-U", spec.RootUUID, "-d", spec.Tree,
		"-E", fmt.Sprintf("offset=%d,root_owner=0:0", at.start), rawName, fmt.Sprint(at.size/blockSize))
	if err != nil {
		return err
	}
	if err := emptyMountPoint(ctx, work, c, at); err != nil {
		return err
	}
	if err := reconcile(ctx, work, spec.Tree, at); err != nil {
		return err
	}
	return addChecksums(ctx, work, at)
}

// addChecksums comes last, since mke2fs would work them out again for each block that it adds.
// e2fsck makes room for them in the folders, and gives the large ones an index.
func addChecksums(ctx context.Context, work string, at extent) error {
	root := fmt.Sprintf("%s?offset=%d", rawName, at.start)
	if _, err := tune2fs.run(ctx, work, "", "-O", "metadata_csum", root); err != nil {
		return err
	}
	_, err := e2fsck.run(ctx, work, "", "-f", "-y", "-D", root)
	if exited, ok := errors.AsType[*exec.ExitError](err); ok && exited.ExitCode() == 1 {
		// That means "corrected", so a second look has to find nothing.
		_, err = e2fsck.run(ctx, work, "", "-f", "-n", root)
	}
	return err
}

// emptyMountPoint removes the ESP's files from the root file system. mke2fs cannot leave a folder out, and moving
// the folder aside would change a tree that may be cached or shared.
func emptyMountPoint(ctx context.Context, work string, c content, at extent) error {
	var script strings.Builder
	for _, entry := range slices.Backward(c.esp) {
		verb := "rm"
		if entry.dir {
			verb = "rmdir"
		}
		// The survey has refused quotes and line breaks.
		fmt.Fprintf(&script, "%s \"/%s/%s\"\n", verb, espMount, entry.path)
	}
	return edit(ctx, work, at, script.String())
}

// edit runs commands of debugfs on the root file system.
func edit(ctx context.Context, work string, at extent, script string) error {
	out, err := debugfs.run(ctx, work, script, "-w", "-f", "-", fmt.Sprintf("%s?offset=%d", rawName, at.start))
	if err != nil {
		return err
	}
	// debugfs exits with 0 whatever happens. Anything after its banner is a complaint.
	if _, complaint, _ := strings.Cut(out.stderr, "\n"); complaint != "" {
		return fmt.Errorf("debugfs: %s", complaint)
	}
	return nil
}
