// Package cause names the ways in which an image or a node fails, each with who must act and how.
package cause

import (
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// Cause is one way to fail.
type Cause struct {
	Slug  string
	Fault report.Fault
	Fix   string
}

var known = map[string]Cause{}

func define(fault report.Fault, slug, fix string) Cause {
	known[slug] = Cause{slug, fault, fix}
	return known[slug]
}

func ofImage(slug, fix string) Cause { return define(report.Image, slug, fix) }
func ofHost(slug, fix string) Cause  { return define(report.Host, slug, fix) }

// Fail is a failure with this cause.
func (c Cause) Fail(id, format string, args ...any) report.Check {
	return report.Check{ID: id, Status: report.Fail, Cause: c.Slug, Fault: c.Fault, Evidence: fmt.Sprintf(format, args...), Fix: c.Fix}
}

// Warn is a warning with this cause.
func (c Cause) Warn(id, format string, args ...any) report.Check {
	check := c.Fail(id, format, args...)
	check.Status = report.Warn
	return check
}

// Or gives way to the cause that a recipe has named, if it has.
func (c Cause) Or(slug string) Cause {
	if named, ok := known[slug]; ok {
		return named
	}
	if slug != "" {
		c.Slug = slug
	}
	return c
}

// By puts the fault on another side than the usual one.
func (c Cause) By(fault report.Fault) Cause {
	c.Fault = fault
	return c
}
