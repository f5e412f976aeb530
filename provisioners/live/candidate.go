package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Artifact is what another builder has made.
type Artifact struct {
	// Builder is that builder's id.
	Builder string
	Files   []string
	// Disk is the boot disk's base name, if the builder tells it.
	Disk string
}

// Leave stores a sealed candidate whose builder has yet to make the image.
func Leave(ctx context.Context, c candidate.Candidate, dir string, force bool, say func(string)) (err error) {
	if c.Dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	folder, err := candidate.Begin(c.Dir, force)
	if err != nil {
		return err
	}
	_, err = folder.Commit(ctx, c, func() { say("Waiting until the earlier candidate is no longer in use") })
	return errors.Join(err, folder.Close())
}

// Left reads the candidate that hpc-seal has left for another builder's artifact.
func Left(dir, builder string) (candidate.Candidate, error) {
	c, err := candidate.Load(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = exit.With(exit.Usage, fmt.Errorf("the artifact from %q carries no candidate, and there is none in %s\n"+
			"End the provisioners with hpc-seal, and give it and this post-processor the same candidate.", builder, dir))
	}
	return c, err
}

// Adopt gives that candidate a copy of the builder's disk. A wrong one fails the gate, since its manifest names another build.
func Adopt(ctx context.Context, dir string, input Artifact) (candidate.Candidate, error) {
	c, err := Left(dir, input.Builder)
	if err != nil {
		return c, err
	}
	path, err := bootDisk(input)
	if err != nil {
		return c, err
	}
	format, err := diskfile.FormatOf(ctx, path)
	if err != nil {
		return c, err
	}
	if c.Disk.SHA256 != "" {
		// Another hpc-validate of this build has been here, or an earlier build.
		if found, err := diskfile.Digest(ctx, path); err != nil || found == c.Disk.SHA256 {
			return c, err
		}
		return c, exit.With(exit.Usage, fmt.Errorf("the candidate in %s is that of another disk than %s\nEnd the provisioners with hpc-seal.", dir, path))
	}
	c.Disk = candidate.Disk{File: "image." + format, Format: format}
	partial := filepath.Join(c.Dir, candidate.PartialDisk)
	defer os.Remove(partial)
	// An interrupted run may have left one.
	if err := os.RemoveAll(partial); err != nil {
		return c, err
	}
	if c.Disk.SHA256, err = diskfile.Copy(ctx, path, partial); err != nil {
		return c, err
	}
	if found, err := diskfile.Digest(ctx, c.DiskPath()); !errors.Is(err, fs.ErrNotExist) && found != c.Disk.SHA256 {
		return c, exit.With(exit.Usage, fmt.Errorf("the candidate's disk would replace %s, which no build wrote\nMove it away.", c.DiskPath()))
	}
	if err := os.Rename(partial, c.DiskPath()); err != nil {
		return c, err
	}
	return c, c.Save()
}

// bootDisk is the one that the QEMU builder names, else the largest file. Builders also list firmware variables and logs.
func bootDisk(input Artifact) (largest string, err error) {
	var size int64
	for _, path := range input.Files {
		if filepath.Base(path) == input.Disk {
			return path, nil
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > size {
			largest, size = path, info.Size()
		}
	}
	if largest == "" {
		err = exit.With(exit.Usage, fmt.Errorf("the artifact from %q is neither a disk nor an Azure image, so it cannot be booted from here\n"+
			"Remove this post-processor. To check a node that runs the image, use `hpcimage validate --node`.", input.Builder))
	}
	return largest, err
}
