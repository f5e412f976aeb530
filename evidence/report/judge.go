package report

import (
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/internal/redact"
)

// Requirement is a check that a level needs. Every finding of that name has to pass, and there has to be one.
type Requirement struct {
	ID    string `json:"id"`
	Level Level  `json:"level"`
	// NotApplicable is the reason why this stack does without the check.
	NotApplicable string `json:"not_applicable,omitempty"`
}

// Judge adds checks up to a report. Any failure fails it, whether or not that check was required.
// Evidence quotes consoles, journals and commands, so this is where it loses its secrets.
func Judge(subject Subject, requirements []Requirement, checks []Check, require Level) Report {
	checks = Redacted(checks)
	r := Report{Schema: Schema, Subject: subject, Level: None, Require: require, Checks: checks}
	climbing := true
	for _, level := range Levels() {
		gaps, failed := judgeLevel(level, requirements, checks)
		if climbing = climbing && !failed && len(gaps) == 0; climbing {
			r.Level = level
		}
		if require.Reaches(level) {
			r.Missing = append(r.Missing, gaps...)
		}
	}
	switch {
	case slices.ContainsFunc(checks, isFailure):
		r.Verdict = Failed
	case r.Level.Reaches(require):
		r.Verdict = Passed
	default:
		r.Verdict = Incomplete
	}
	return r
}

func judgeLevel(level Level, requirements []Requirement, checks []Check) (gaps []Gap, failed bool) {
	applies := false
	failed = slices.ContainsFunc(checks, func(c Check) bool { return isFailure(c) && c.Level == level })
	for _, req := range requirements {
		if req.Level != level || req.NotApplicable != "" {
			continue
		}
		applies = true
		found := slices.DeleteFunc(slices.Clone(checks), func(c Check) bool { return c.Name() != req.ID })
		open := slices.IndexFunc(found, func(c Check) bool { return c.Status != Pass && c.Status != Warn })
		switch {
		case len(found) == 0:
			gaps = append(gaps, Gap{req.ID, level, "it did not run"})
		case slices.ContainsFunc(found, isFailure):
			failed = true
		case open >= 0 && found[open].Overruled != "":
			gaps = append(gaps, Gap{req.ID, level, "it failed in the latest run, and overruling a failure does not make it a pass"})
		case open >= 0:
			gaps = append(gaps, Gap{req.ID, level, found[open].Evidence})
		}
	}
	if !applies {
		// A level that asks for nothing would be reached by anything.
		gaps = append(gaps, Gap{string(level), level, "the stack promises nothing that this level could show"})
	}
	return gaps, failed
}

func isFailure(c Check) bool { return c.Status == Fail && c.Overruled == "" }

// Redacted copies checks without the secrets that their evidence may quote.
func Redacted(checks []Check) []Check {
	checks = append([]Check{}, checks...)
	for i, c := range checks {
		checks[i].Evidence = redact.Secrets(c.Evidence)
	}
	return checks
}
