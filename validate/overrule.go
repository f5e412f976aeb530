package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/redact"
)

// Overrule lifts the bar that a check's failures so far put on publishing, and returns them.
// The name is a finding's ID, or its part before the slash. A later failure of that check counts anew.
func Overrule(ctx context.Context, c candidate.Candidate, name, reason string) (overruled []candidate.Fault, err error) {
	if reason = redact.Secrets(strings.TrimSpace(reason)); reason == "" {
		return nil, exit.With(exit.Usage, errors.New("overruling takes a reason, which is published with the image"))
	}
	m, err := c.Manifest()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	c, release, err := c.Use(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	named := func(check report.Check) bool {
		return check.BlamesImage() && check.Overruled == "" && (check.ID == name || check.Name() == name)
	}
	var others []string
	_, err = c.Update(ctx, func(c *candidate.Candidate) {
		for _, f := range c.Faults() {
			if named(f.Check) {
				f.Overruled = reason
				overruled = append(overruled, f)
			} else if f.Overruled == "" && !slices.Contains(others, f.ID) {
				others = append(others, f.ID)
			}
		}
		for _, reports := range [][]report.Report{c.Earlier, c.Reports} {
			for i, r := range reports {
				if overruled == nil || !slices.ContainsFunc(r.Checks, named) {
					continue
				}
				for j, check := range r.Checks {
					if named(check) {
						r.Checks[j].Overruled = reason
					}
				}
				reports[i] = Judge(m, r.Subject, r.Checks, r.Require)
				reports[i].Ran = r.Ran
			}
		}
	})
	if err == nil && overruled == nil {
		err = exit.With(exit.Usage, fmt.Errorf("no check %q bars the candidate in %s\nThose that do: %s", name, c.Dir, cmp.Or(strings.Join(others, ", "), "none")))
	}
	return overruled, err
}
