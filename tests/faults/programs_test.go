//go:build faults

package faults

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

var (
	candidateDir = flag.String("candidate", "../../output/candidates/test", "the `folder` of the candidate to try")
	reportsDir   = flag.String("reports", "", "a `folder` in which to keep each boot's page and console")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func program(name string) string { return "../../bin/" + name }

func load(t testing.TB, dir string) candidate.Candidate {
	t.Helper()
	c, err := candidate.Load(dir)
	must(t, err)
	return c
}

// copyOf gives a candidate a folder of its own, where it has been tried nowhere.
func copyOf(t testing.TB, c candidate.Candidate) candidate.Candidate {
	original := c.DiskPath()
	c.Dir, c.Reports, c.Earlier = t.TempDir(), nil, nil
	must(t, os.Symlink(original, c.DiskPath()))
	return c
}

type outcome struct {
	status         exit.Status
	stdout, stderr string
}

func hpcimage(t testing.TB, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program("hpcimage"), args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{exit.Status(cmd.ProcessState.ExitCode()), stdout.String(), stderr.String()}
}

func (o outcome) want(t testing.TB, status exit.Status, says string) {
	t.Helper()
	if o.status != status || !strings.Contains(o.stdout+o.stderr, says) {
		t.Errorf("want status %d and %q, got status %d:\n%s%s", status, says, o.status, o.stdout, o.stderr)
	}
}

func reportOf(t testing.TB, o outcome) report.Report {
	t.Helper()
	r, err := report.Parse([]byte(o.stdout))
	if err != nil {
		t.Fatalf("%v\n%s", err, o.stderr)
	}
	return r
}

func validate(t testing.TB, c candidate.Candidate, flags ...string) report.Report {
	t.Helper()
	must(t, c.Save())
	if *reportsDir != "" {
		name := filepath.Join(*reportsDir, filepath.Base(t.Name()))
		flags = append(flags, "--html", name+".html")
		defer run(t, "", "cp", filepath.Join(c.Dir, "console-qemu.log"), name+".log")
	}
	return reportOf(t, hpcimage(t, append([]string{"validate", "--json", c.Dir}, flags...)...))
}

func mustPass(t testing.TB, r report.Report) {
	t.Helper()
	if r.Verdict != report.Passed || r.Level != report.Booted {
		t.Fatal(r.Listing())
	}
}

// contentOf stands for all that a published folder holds.
func contentOf(dir string) string {
	sums, _ := os.ReadFile(filepath.Join(dir, "SHA256SUMS"))
	return string(sums)
}
