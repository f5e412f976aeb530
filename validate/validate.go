// Package validate is the gate: it tries an image on a target, has the probe check it, and judges what comes back.
package validate

import (
	"context"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// The gate's own checks, which fail or are skipped when the probe's report cannot be had.
const (
	diskID       = "disk"
	bootID       = "boot"
	probeID      = "probe"
	rehearsalID  = "rehearsal"
	secureBootID = "secure-boot/enforced"
)

// evidence is what a target gave: the gate's own checks and, if it got that far, a whole report of the probe's.
type evidence struct {
	gate  []report.Check
	probe report.Report
}

// Candidate tries a candidate, and stores the report with it, pass or fail. The verdict is in the report:
// an error means that nothing was learned about the image, and nothing was stored.
func Candidate(ctx context.Context, c candidate.Candidate, o Options) (candidate.Candidate, report.Report, error) {
	t, err := newTrial(o)
	if err != nil {
		return c, report.Report{}, err
	}
	c, release, err := c.Use(ctx)
	if err != nil {
		return c, report.Report{}, err
	}
	defer release()
	m, err := c.Manifest()
	if err != nil {
		return c, report.Report{}, exit.With(exit.Usage, err)
	}
	if c.Barred() != nil && slices.ContainsFunc(c.Faults(), candidate.Fault.Lasting) {
		t.Progress("an earlier run found the image at fault, which bars publishing whatever this run shows")
	}
	t.manifest, t.requirements, t.disk, t.format = c.ManifestFile(), m.Requirements, c.DiskPath(), c.Disk.Format
	t.inspected = slices.ContainsFunc(c.Inspection, func(c report.Check) bool { return c.ID == report.CheckFiles && c.Status == report.Pass })
	t.rehearse = t.rehearse && needsRehearsal(m)
	if c.Certificate != nil {
		certificate, err := x509.ParseCertificate(c.Certificate)
		if err != nil {
			return c, report.Report{}, exit.With(exit.Usage, fmt.Errorf("reading the certificate in %s: %w", c.Path(), err))
		}
		t.certificates = append(t.certificates, certificate)
	}
	if o.Azure != nil {
		t.inspected = false // nothing here has seen the version's bytes
		return t.onAzure(ctx, c, m)
	}
	if c.Disk.File == "" && len(o.Nodes.Addresses) == 0 {
		next := "Start a node from the image that its builder made, and give `hpcimage validate` the flag --node."
		if c.Azure != nil {
			next = "It is a gallery version: give hpc-validate an azure block, or `hpcimage validate` the flag --azure."
		}
		return c, report.Report{}, exit.With(exit.Usage, fmt.Errorf("the candidate in %s has no disk to boot\n%s", c.Dir, next))
	}
	t.console = filepath.Join(c.Dir, "console-"+FileName(t.target())+".log")
	if err := setAside(t.console); err != nil {
		return c, report.Report{}, err
	}

	began := time.Now()
	found, err := t.gatherAbout(ctx, c)
	if err != nil {
		return c, report.Report{}, err
	}
	r := Judge(m, c.Subject(t.target()), append(found.gate, withInspection(found.probe.Checks, c.Inspection)...), t.Require)
	c, err = store(ctx, c, r, began)
	return c, r, err
}

// Image tries any qcow2 or raw image in a guest. The expectations come from the image itself, so the report names
// no build and permits no publishing. The guest's console is kept, in a temporary file, only if it did not pass.
func Image(ctx context.Context, path string, o Options) (r report.Report, err error) {
	if o.Azure != nil {
		return r, exit.With(exit.Usage, fmt.Errorf("%s is not a candidate, so it is in no gallery\nGive the candidate's folder.", path))
	}
	if len(o.Nodes.Addresses) > 0 {
		return r, exit.With(exit.Usage, fmt.Errorf("%s is not a candidate, so nothing could confirm that a node runs it\n"+
			"Give the candidate's folder, or run `hpcprobe check` on the node.", path))
	}
	t, err := newTrial(o)
	if err != nil {
		return r, err
	}
	t.disk = path
	if t.format, err = diskfile.FormatOf(ctx, path); err != nil {
		return r, err
	}
	subject := report.Subject{Target: t.target()}
	if subject.ImageSHA256, err = diskfile.Digest(ctx, path); err != nil {
		return r, err
	}
	sealed, err := t.checkSealed(ctx)
	if err != nil {
		return r, err
	}
	console, err := os.CreateTemp("", "hpcimage-console-*.log")
	if err != nil {
		return r, err
	}
	console.Close()
	t.console = console.Name()
	found, err := t.gather(ctx)
	if err == nil {
		found.gate = append(sealed, found.gate...)
		r = judgeImage(subject, found, t.Require)
	}
	if err != nil || r.Verdict == report.Passed {
		os.Remove(t.console)
	} else {
		t.Progress("the guest's console is kept in " + t.console)
	}
	return r, err
}

func (t trial) gather(ctx context.Context) (evidence, error) {
	if len(t.Nodes.Addresses) > 0 {
		return t.onNodes(ctx)
	}
	return t.inGuest(ctx)
}

// gatherAbout reads the disk's digest while the guest boots, and drops all else if it is not the wanted one.
func (t trial) gatherAbout(ctx context.Context, c candidate.Candidate) (evidence, error) {
	if c.Disk.File == "" {
		return t.onNodes(ctx)
	}
	if _, err := diskfile.FormatOf(ctx, t.disk); err != nil {
		return evidence{}, err
	}
	if err := c.CheckFormat(); err != nil {
		return evidence{}, err
	}
	want := c.Disk.SHA256
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		got     string
		unread  error
		reading sync.WaitGroup
	)
	reading.Go(func() {
		if got, unread = diskfile.Digest(ctx, t.disk); got != want {
			cancel()
		}
	})
	found, err := t.gather(ctx)
	reading.Wait()
	switch {
	case unread != nil:
		return evidence{}, unread
	case got != want:
		return evidence{gate: []report.Check{imageFault(diskID, "image-changed",
			fmt.Sprintf("%s has the SHA-256 %s, and was sealed with %s", t.disk, got, want),
			"build the image again; to look inside a candidate, boot a copy of it")}}, nil
	}
	found.gate = slices.Insert(found.gate, 0,
		report.Check{ID: diskID, Status: report.Pass, Evidence: "the disk is the one that was sealed, with the SHA-256 " + got})
	return found, err
}

func imageFault(id, cause, evidence, fix string) report.Check {
	return report.Check{ID: id, Status: report.Fail, Cause: cause, Fault: report.Image, Evidence: evidence, Fix: fix}
}

func failed(c report.Check) bool { return c.Status == report.Fail }
