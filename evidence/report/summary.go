package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Summary is the report for a terminal. Failures come last, where a reader of a long log looks.
func (r Report) Summary() string {
	var b strings.Builder
	for _, status := range []Status{Pass, Skip, Warn, Fail} {
		for _, c := range r.Checks {
			if c.Status == status {
				b.WriteString(c.Describe())
			}
		}
	}
	if !r.Level.Reaches(GPU) {
		b.WriteString(r.gpuCaveat())
	}
	fmt.Fprintf(&b, "verdict: %s, at level %s (required: %s)\n", r.Verdict, r.Level, r.Require)
	return b.String()
}

func (r Report) gpuCaveat() string {
	tried := slices.ContainsFunc(r.Checks, func(c Check) bool {
		return (c.Name() == CheckDMABuf || c.Name() == CheckPeermem) && c.Status != Skip
	})
	switch {
	case tried:
		return ""
	case len(r.UntestedGPUs) > 0:
		return "GPU RDMA was not tested. Untried GPUs: " + strings.Join(r.UntestedGPUs, ", ") + ".\n"
	default:
		return "GPU RDMA was not tested.\n"
	}
}

// Describe is the check for a terminal.
func (c Check) Describe() string {
	const indent = "\n      "
	text := fmt.Sprintf("%-5s %s: %s", c.Status, c.ID, strings.ReplaceAll(strings.TrimSpace(c.Evidence), "\n", indent))
	if c.Status == Fail || c.Status == Warn {
		text += fmt.Sprintf("%scause: %s (%s)%sfix: %s", indent, c.Cause, c.Fault, indent, c.Fix)
	}
	if c.Overruled != "" {
		text += indent + "overruled: " + c.Overruled
	}
	return text + "\n"
}

// Err is nil if the report passed. Otherwise it names what failed or is missing, and carries the exit status.
func (r Report) Err() error {
	if r.Verdict == Passed {
		return nil
	}
	var b strings.Builder
	status := exit.Incomplete
	for _, c := range r.Checks {
		if !isFailure(c) {
			continue
		}
		b.WriteString(c.Describe())
		// A bad image stays bad on another host, so its fault outranks the host's.
		if c.Fault != Host {
			status = exit.Image
		} else if status != exit.Image {
			status = exit.Host
		}
	}
	if status != exit.Incomplete {
		return exit.With(status, fmt.Errorf("checks failed:\n%s", strings.TrimRight(b.String(), "\n")))
	}
	for _, gap := range r.Missing {
		fmt.Fprintf(&b, "\n  %s (level %s): %s", gap.ID, gap.Level, gap.Reason)
	}
	return exit.With(status, fmt.Errorf("level %s is required and the evidence reaches %s. Missing:%s", r.Require, r.Level, b.String()))
}
