// Package publish makes a validated candidate the image that users get.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Publish replaces the folder's image with the candidate, if its evidence meets the policy, and keeps that many
// earlier versions. A reader finds the whole earlier image there or the whole new one.
func (f Folder) Publish(ctx context.Context, c candidate.Candidate, policy Policy, keep int) (Publication, error) {
	if keep < 0 {
		return Publication{}, exit.With(exit.Usage, errors.New("the number of versions to keep cannot be negative"))
	}
	c, done, err := c.Use(ctx)
	if err != nil {
		return Publication{}, Refusal(c, err)
	}
	defer done()
	// This first look leaves no trace at the destination. The judgement that counts is made under its lock.
	if _, err = policy.Judge(c); err == nil {
		f, err = f.resolve()
	}
	if err = cmp.Or(err, hasDisk(c)); err != nil {
		return Publication{}, Refusal(c, err)
	}
	release, err := f.lock(ctx)
	if err != nil {
		return Publication{}, Refusal(c, err)
	}
	defer release()
	p, err := f.publish(ctx, c, policy, keep > 0)
	if err != nil {
		return Publication{}, Refusal(c, err)
	}
	if err := f.prune(keep); err != nil {
		return p, fmt.Errorf("version %d is published, but an earlier one could not be removed: %w", p.Version, err)
	}
	return p, nil
}

func hasDisk(c candidate.Candidate) error {
	if c.Disk.File == "" {
		return exit.With(exit.Usage, errors.New("the candidate has no disk to put into a folder, since its builder left the image in a cloud"))
	}
	return c.CheckFormat()
}

func (f Folder) publish(ctx context.Context, c candidate.Candidate, policy Policy, keepCurrent bool) (Publication, error) {
	h, err := f.History()
	if err = cmp.Or(f.Check(), err, h.damage); err != nil {
		return Publication{}, err
	}
	if slices.Contains(h.Withdrawn, c.Disk.SHA256) && !policy.Reinstate {
		return Publication{}, withdrawn(c, string(f))
	}
	p := h.Current
	if p.unchanged = p.SHA256 == c.Disk.SHA256; p.unchanged {
		// Only new evidence, or damage to the folder, is worth writing it again.
		whole := f.verify(ctx) == nil
		if _, e, err := policy.judgeLatest(c); err != nil || whole && p.states(e) {
			return p, err
		}
	} else {
		p = Publication{
			Schema: publicationSchema, Version: f.next(h), Replaces: h.Current.Version, Published: time.Now().UTC().Truncate(time.Second),
			BuildID: c.BuildID, Image: "image." + c.Disk.Format, SHA256: c.Disk.SHA256,
			Withdrawn: slices.DeleteFunc(h.Withdrawn, func(digest string) bool { return digest == c.Disk.SHA256 }),
		}
	}
	err = f.replace(ctx, func(stage Folder) error {
		if err := copyDisk(ctx, c, stage.file(p.Image)); err != nil {
			return err
		}
		// Waiting and copying take a while, in which a failure may have been stored, or a file put into the folder.
		c, e, err := policy.judgeLatest(c)
		if err = cmp.Or(err, f.Check()); err != nil {
			return err
		}
		p = p.with(e)
		if err := stage.describe(p, c, e); err != nil || !keepCurrent || p.unchanged {
			return err
		}
		return f.keep(ctx, h)
	})
	return p, err
}

// copyDisk digests the bytes as they are copied, so no edit can slip in between the comparison and the copy.
// For the same reason it makes a copy and not a link.
func copyDisk(ctx context.Context, c candidate.Candidate, to string) error {
	digest, err := diskfile.Copy(ctx, c.DiskPath(), to)
	if err == nil && digest != c.Disk.SHA256 {
		err = exit.With(exit.Image, fmt.Errorf("the disk was changed after it was sealed and validated: its SHA-256 is %s, and the reports are about %s\n"+
			"Build the image again.", digest, c.Disk.SHA256))
	}
	return err
}
