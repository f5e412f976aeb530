package check

import (
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/redact"
)

// failIf turns a failure into a warning unless it matters here.
func failIf(matters bool, c report.Check) report.Check {
	if !matters && c.Status == report.Fail {
		c.Status = report.Warn
	}
	return c
}

// barring gives the failures that have no level yet the one that they keep out of reach.
func barring(level report.Level, findings []report.Check) []report.Check {
	for i, c := range findings {
		if c.Status == report.Fail && c.Level == "" {
			findings[i].Level = level
		}
	}
	return findings
}

func pass(id, format string, args ...any) report.Check {
	return report.Check{ID: id, Status: report.Pass, Evidence: fmt.Sprintf(format, args...)}
}

func skip(id, format string, args ...any) report.Check {
	return report.Check{ID: id, Status: report.Skip, Evidence: fmt.Sprintf(format, args...)}
}

// unknown is the finding for what could not be read, which is never a pass.
func unknown(id string, err error) report.Check { return skip(id, "unknown: %v", err) }

func one(c report.Check) []report.Check { return []report.Check{c} }

// orPass returns the findings, or a pass if there are none.
func orPass(findings []report.Check, id, format string, args ...any) []report.Check {
	if len(findings) == 0 {
		return one(pass(id, format, args...))
	}
	return findings
}

// some lists the first few items.
func some(items []string) string {
	const shown = 6
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// lastLines keeps the end of a program's output, where the error is. Cut short, an address would no longer show as one.
func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(redact.Secrets(output)), "\n")
	text := strings.Join(lines[max(0, len(lines)-10):], "\n")
	return text[max(0, len(text)-2000):]
}
