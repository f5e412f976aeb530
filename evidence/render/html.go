package render

import (
	"bytes"
	_ "embed"
	"html/template"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

//go:embed report.html
var pageText string

var pageTemplate = template.Must(template.New("report").Parse(pageText))

type page struct {
	report.Report
	// Manifest is nil for an image that came without a candidate.
	Manifest *manifest.Manifest
	Ladder   []rung
	// Problems are the failures and then the warnings.
	Problems []report.Check
	// Overruled are failures of any run on any target.
	Overruled []candidate.Fault
	Topology  topology
	Timeline  []bar
	Total     time.Duration
}

type rung struct {
	Level             report.Level
	Reached, Required bool
}

// bar is a step of the build. Start and Width are percentages of the whole.
type bar struct {
	Name         string
	Took         time.Duration
	Start, Width float64
}

// HTML gives one page that needs no other file, no script and no network. The candidate may be nil.
func HTML(r report.Report, c *candidate.Candidate) ([]byte, error) {
	p := page{Report: r, Topology: topologyOf(r.Checks)}
	for _, level := range report.Levels() {
		p.Ladder = append(p.Ladder, rung{level, r.Level.Reaches(level), level == r.Require})
	}
	for _, status := range []report.Status{report.Fail, report.Warn} {
		p.Problems = append(p.Problems, slices.DeleteFunc(slices.Clone(r.Checks), func(c report.Check) bool { return c.Status != status || c.Overruled != "" })...)
	}
	if c != nil {
		m, err := c.Manifest()
		if err != nil {
			return nil, err
		}
		p.Manifest = &m
		p.Overruled = slices.DeleteFunc(c.Faults(), func(f candidate.Fault) bool { return f.Overruled == "" })
		p.Timeline, p.Total = timeline(c.Timeline)
	}
	var b bytes.Buffer
	err := pageTemplate.Execute(&b, p)
	return b.Bytes(), err
}

func timeline(steps []candidate.Step) (bars []bar, total time.Duration) {
	var whole, sofar float64
	for _, step := range steps {
		whole += step.Seconds
	}
	if whole <= 0 {
		return nil, 0
	}
	for _, step := range steps {
		bars = append(bars, bar{step.Name, duration(step.Seconds), 100 * sofar / whole, 100 * step.Seconds / whole})
		sofar += step.Seconds
	}
	return bars, duration(whole)
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond)
}
