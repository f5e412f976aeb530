package publish

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

// DefaultLevel is what publishing requires unless told otherwise.
const DefaultLevel = report.GPU

// sealedTree stands for the target of a candidate that has not been tried anywhere.
const sealedTree = "tree"

// Policy is the evidence that a candidate needs.
type Policy struct {
	// Require defaults to DefaultLevel.
	Require report.Level
	// Targets must each reach it. The default is every target with real hardware that was tried, else the guest.
	Targets []string
	// Reinstate allows an image that a rollback has withdrawn.
	Reinstate bool
}

// Evidence is what lets a candidate be published.
type Evidence struct {
	// Lowest is the report of the required target that showed least. Its level is the image's.
	Lowest report.Report
	// Reports has every target's, judged afresh.
	Reports []report.Report
	// Overruled are the failures that no longer bar publishing.
	Overruled []candidate.Fault
}

// Judge decides from the stored checks alone: a stored verdict or level counts for nothing.
// The caller must still compare the bytes that it publishes with the candidate's digest.
func (p Policy) Judge(c candidate.Candidate) (Evidence, error) {
	if p.Require == "" {
		p.Require = DefaultLevel
	}
	if _, err := report.ParseLevel(string(p.Require)); err != nil {
		return Evidence{}, exit.With(exit.Usage, err)
	}
	m, err := c.Manifest()
	if err != nil {
		return Evidence{}, exit.With(exit.Usage, err)
	}
	if m.BuildID != c.BuildID {
		return Evidence{}, exit.With(exit.Image, fmt.Errorf("the candidate is build %s and its manifest is of build %s", c.BuildID, m.BuildID))
	}
	if err := report.Judge(report.Subject{}, m.Requirements, c.Inspection, report.None).Err(); err != nil {
		return Evidence{}, fmt.Errorf("in the sealed tree, %w", err)
	}
	if len(c.Reports) == 0 {
		c.Reports = []report.Report{{Subject: c.Subject(sealedTree), Checks: c.Inspection}}
	}
	required := p.required(c)

	e := Evidence{Overruled: c.Faults()}
	var gaps []error
	for _, stored := range c.Reports {
		target := stored.Subject.Target
		if err := sameSubject(stored.Subject, c); err != nil {
			return Evidence{}, err
		}
		level := report.None
		if slices.Contains(required, target) {
			level = p.Require
		}
		r := validate.Judge(m, stored.Subject, stored.Checks, level)
		e.Reports = append(e.Reports, r)
		if level != report.None && (e.Lowest.Level == "" || !r.Level.Reaches(e.Lowest.Level)) {
			e.Lowest = r
		}
		// A broken node counts only if it is required.
		if err := r.Err(); err != nil && level != report.None {
			gaps = append(gaps, fmt.Errorf("on %s, %w", target, err))
		}
	}
	if err := c.Barred(); err != nil {
		return Evidence{}, err
	}
	for _, target := range required {
		if !slices.Contains(Targets(c.Reports), target) {
			gaps = append(gaps, exit.With(exit.Incomplete, fmt.Errorf("there is no report from %s, only from %q", target, Targets(c.Reports))))
		}
	}
	if err := errors.Join(gaps...); err != nil {
		return Evidence{}, err
	}
	return e, nil
}

func (p Policy) required(c candidate.Candidate) []string {
	if len(p.Targets) > 0 {
		return p.Targets
	}
	if real := slices.DeleteFunc(Targets(c.Reports), func(t string) bool { return t == validate.Emulated || c.CannotShowGPU(t) }); len(real) > 0 {
		return real
	}
	return []string{validate.Emulated}
}

// Targets names the reports' targets.
func Targets(reports []report.Report) []string {
	var names []string
	for _, r := range reports {
		names = append(names, r.Subject.Target)
	}
	return names
}

func sameSubject(got report.Subject, c candidate.Candidate) error {
	want := c.Subject(got.Target)
	for _, field := range []struct {
		name, got, want string
		optional        bool
	}{
		{"build", got.BuildID, want.BuildID, false},
		{"disk", got.ImageSHA256, want.ImageSHA256, c.Disk.File == ""},
		{"gallery version", got.GalleryVersion, want.GalleryVersion, true},
		{"manifest", got.ManifestSHA256, want.ManifestSHA256, false},
	} {
		if field.got != field.want || field.got == "" && !field.optional {
			return exit.With(exit.Image, fmt.Errorf("the report from %s is about another image: it names the %s %q, and the candidate's is %q",
				got.Target, field.name, field.got, field.want))
		}
	}
	return nil
}
