// Package candidatetest makes candidates for tests of the stages that come after building.
package candidatetest

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

var expect = manifest.Expect{Verbs: true, SoftRoCE: true, GPUChecks: []string{report.CheckDMABuf}}

// New saves a candidate that passed inspection and has been tried nowhere. Its raw disk is unlike any other's,
// and cannot boot.
func New(t testing.TB) candidate.Candidate {
	t.Helper()
	m := manifest.Manifest{
		Schema: manifest.Schema, BuildID: rand.Text(), Stack: manifest.Stack{Name: "test"}, OS: "debian-13",
		GPUs: []string{"h100", "a100"}, Expect: expect, Requirements: expect.Requirements(),
	}
	raw, err := m.Encode()
	if err != nil {
		t.Fatal(err)
	}
	image := make([]byte, 64<<10)
	copy(image, m.BuildID)
	c := candidate.Candidate{
		Schema: candidate.Schema, BuildID: m.BuildID, Dir: filepath.Join(t.TempDir(), `it's a, "candidate"`), RawManifest: raw,
		Disk:       candidate.Disk{File: "disk.raw", Format: "raw", SHA256: fmt.Sprintf("%x", sha256.Sum256(image))},
		Inspection: Passing(report.Inspected),
	}
	if err = os.Mkdir(c.Dir, 0o755); err == nil {
		err = os.WriteFile(c.DiskPath(), image, 0o644)
	}
	if err == nil {
		err = c.Save()
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Passing gives a pass for each check that such a candidate needs up to a level.
func Passing(level report.Level) []report.Check {
	var checks []report.Check
	for _, req := range expect.Requirements() {
		if req.NotApplicable == "" && level.Reaches(req.Level) {
			checks = append(checks, report.Check{ID: req.ID, Status: report.Pass, Evidence: "as promised"})
		}
	}
	return checks
}

// Report is what a target would give that shows the level.
func Report(c candidate.Candidate, target string, level report.Level) report.Report {
	return report.Judge(c.Subject(target), expect.Requirements(), Passing(level), level)
}

// Live is what a probe on a healthy machine gives for the level.
func Live(level report.Level) []report.Check { return Without(Passing(level), report.CheckSealed) }

// Without drops the check with this ID.
func Without(checks []report.Check, id string) []report.Check {
	return slices.DeleteFunc(checks, func(c report.Check) bool { return c.ID == id })
}

// Find gives the check with this ID, and ends the test if there is none.
func Find(t testing.TB, r report.Report, id string) report.Check {
	t.Helper()
	i := slices.IndexFunc(r.Checks, func(c report.Check) bool { return c.ID == id })
	if i < 0 {
		t.Fatalf("no check %s in:\n%s", id, r.Listing())
	}
	return r.Checks[i]
}

// Try stores a run on a target that shows the level, with more checks.
func Try(t *testing.T, c *candidate.Candidate, target string, level report.Level, more ...report.Check) {
	r := Report(*c, target, level)
	r.Checks = append(r.Checks, more...)
	c.Add(r)
	if err := c.Save(); err != nil {
		t.Fatal(err)
	}
}

// Failure is a failed check that no level requires.
func Failure(fault report.Fault) report.Check {
	return report.Check{ID: "other", Status: report.Fail, Fault: fault, Cause: string(fault) + "-broke"}
}
