package candidate_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

// build puts a candidate into a folder, as a builder does under -force.
func build(t *testing.T, c candidate.Candidate, dir string, waiting func()) candidate.Candidate {
	t.Helper()
	f, err := candidate.Begin(dir, true)
	must(t, err)
	disk, err := os.ReadFile(c.DiskPath())
	must(t, errors.Join(err, os.WriteFile(f.Staged(c.Disk.File), disk, 0o644)))
	c.Dir = dir
	c, err = f.Commit(t.Context(), c, waiting)
	must(t, errors.Join(err, f.Close()))
	return c
}

func TestForceReplacesOnlyWhatABuildWrote(t *testing.T) {
	dir := candidatetest.New(t).Dir
	for _, name := range []string{"notes", "image.qcow2", "published/image.raw", "console-qemu.log"} {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644)))
	}
	must(t, os.Chmod(dir, 0o700))
	c := build(t, candidatetest.New(t), dir, nil)
	left, _ := fs.Glob(os.DirFS(dir), "*")
	info, err := os.Stat(dir)
	must(t, err)
	if !candidate.Holds(dir, c) || info.Mode().Perm() != 0o700 || !slices.Equal(left, []string{"candidate.json", "disk.raw", "image.qcow2", "notes", "published"}) {
		t.Errorf("the folder is %s and holds %q", info.Mode(), left)
	}
}

func TestForceWaitsForACandidateThatIsInUse(t *testing.T) {
	earlier := candidatetest.New(t)
	_, release, err := earlier.Use(t.Context())
	must(t, err)
	waited := false
	build(t, candidatetest.New(t), earlier.Dir, func() {
		waited = candidate.Holds(earlier.Dir, earlier)
		release()
	})
	if !waited {
		t.Error("it was replaced while in use")
	}
}

func TestAnUnchangedBuildKeepsItsReports(t *testing.T) {
	built, dir := candidatetest.New(t), filepath.Join(t.TempDir(), "candidate")
	_, err := build(t, built, dir, nil).Update(t.Context(), func(c *candidate.Candidate) {
		c.Add(report.Report{Checks: []report.Check{{ID: "units", Status: report.Fail, Fault: report.Image}}})
	})
	must(t, err)
	if build(t, built, dir, nil).Barred() == nil {
		t.Error("the failure is forgotten")
	}
	if err := build(t, candidatetest.New(t), dir, nil).Barred(); err != nil {
		t.Errorf("another image inherits it: %v", err)
	}
}
