package candidate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/shell"
)

// A later run on the same target takes these failures back. The first two are the end of a time limit,
// which a slow host causes too, and the last is about other bytes than the candidate's.
var retriable = []string{"boot-hung", "login-failed", "image-changed"}

// Add makes a report its target's latest, and keeps the one before.
func (c *Candidate) Add(r report.Report) {
	c.retire(func(target string) bool { return target == r.Subject.Target })
	c.Reports = append(c.Reports, r)
}

func (c *Candidate) retire(matches func(target string) bool) {
	var latest []report.Report
	for _, r := range c.Reports {
		if matches(r.Subject.Target) {
			c.Earlier = append(slices.Clip(c.Earlier), r)
		} else {
			latest = append(latest, r)
		}
	}
	c.Reports = latest
}

// Fault is a check that blamed the image in one run.
type Fault struct {
	report.Check
	Target string    `json:"target"`
	Ran    time.Time `json:"ran,omitzero"`
}

// Faults lists what every run has found wrong with the image, overruled or not, oldest first.
func (c Candidate) Faults() (faults []Fault) {
	for i, r := range slices.Concat(c.Earlier, c.Reports) {
		for _, check := range r.Checks {
			if check.BlamesImage() && (i >= len(c.Earlier) || !slices.Contains(retriable, check.Cause)) {
				faults = append(faults, Fault{check, r.Subject.Target, r.Ran})
			}
		}
	}
	return faults
}

// Lasting reports whether only overruling takes the fault back.
func (f Fault) Lasting() bool { return !slices.Contains(retriable, f.Cause) }

// Barred is an error if a fault that nobody has overruled bars publishing.
func (c Candidate) Barred() error {
	var text, next string
	for _, f := range c.Faults() {
		if f.Overruled != "" {
			continue
		}
		when := ""
		if !f.Ran.IsZero() {
			when = " at " + f.Ran.Format(time.RFC3339)
		}
		text += fmt.Sprintf("\non %s%s:\n%s", f.Target, when, strings.TrimRight(f.Describe(), "\n"))
		if f.Lasting() {
			next = "\nRunning the gate again does not take that back. Mend the image or, if the check is wrong, run:\n  hpcimage overrule " +
				shell.Join(c.Dir, f.ID) + " --reason TEXT"
		}
	}
	if text == "" {
		return nil
	}
	return exit.With(exit.Image, fmt.Errorf("the image was found at fault%s%s", text, next))
}
