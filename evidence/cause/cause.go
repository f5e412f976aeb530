// Package cause is the register of the ways in which an image or a node fails, each with who must act and how.
// The checks, the gate, the rules of explain and of the catalog, and docs/causes.md all draw on it.
package cause

import (
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// Cause is one way to fail.
type Cause struct {
	Slug  string
	Fault report.Fault
	// Summary says what is wrong, in whole sentences. Fix is a clause, as reports print it.
	Summary, Fix string
	// Next is a shell command that tells this cause from others. Every cause that a log can point to has one.
	Next string

	// shownBy is the cheapest evidence, in the words of docs/causes.md.
	shownBy string
	// eitherSide means that some findings put the fault on the other side.
	eitherSide bool
}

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

// Advice is Fix as a sentence.
func (c Cause) Advice() string { return strings.ToUpper(c.Fix[:1]) + c.Fix[1:] + "." }

// Or gives way to the cause that a recipe has named, if it has.
func (c Cause) Or(slug string) Cause {
	if named, ok := Named(slug); ok {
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
