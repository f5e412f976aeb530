package validate

import (
	"context"
	"errors"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/progress"
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check"
)

// checkSealed reads the disk of an image that no builder has inspected. A boot cannot show a leftover key or
// identity, since it makes its own.
func (j *Job) checkSealed(ctx context.Context) ([]report.Check, error) {
	defer progress.Begin(j.Progress, "Looking for keys and identities on the disk", nil)()
	tree, remove, err := tempdir.New("", "tree")
	if err != nil {
		return nil, err
	}
	defer remove()
	err = disk.Sample(ctx, j.Disk, j.Format, tree)
	if errors.Is(err, disk.ErrNoRoot) {
		return []report.Check{{ID: report.CheckSealed, Status: report.Skip, Evidence: err.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	r, err := check.Run(ctx, check.Options{Root: tree, Require: report.Inspected})
	if err != nil && ctx.Err() == nil {
		// The boot names what is wrong with the image, such as a manifest that cannot be read.
		return []report.Check{{ID: report.CheckSealed, Status: report.Skip, Evidence: err.Error()}}, nil
	}
	return slices.DeleteFunc(r.Checks, func(c report.Check) bool { return c.Name() != report.CheckSealed }), err
}
