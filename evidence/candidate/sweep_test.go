package candidate_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func TestSweepRemovesOnlyOldCandidatesThatNobodyNeeds(t *testing.T) {
	folder, month := t.TempDir(), time.Now().AddDate(0, -1, 0)
	for _, name := range []string{"old", "recent", "awaiting", "published", "building", "not-ours", "with-notes", "validating"} {
		c := candidatetest.New(t)
		if c.Dir = filepath.Join(folder, name); name == "awaiting" || name == "published" {
			c.Azure = &candidate.Azure{Version: "v", Published: name == "published"}
			c.Reports = []report.Report{candidatetest.Report(c, candidate.AzureTarget+"size", report.Booted)}
		}
		if name == "not-ours" {
			c.Schema = 0
		}
		if os.Mkdir(c.Dir, 0o755) != nil || c.Save() != nil || name != "recent" && os.Chtimes(c.Path(), month, month) != nil {
			t.Fatal("making", name)
		}
	}
	for _, name := range []string{
		"with-notes/notes", "old/console-qemu.1.log", "old/disk.raw", "mine.log", ".mine.new/notes",
		".killed.lock", ".killed.new/image.qcow2", "killed.log", "killed.failed.json", ".building.new/image.qcow2",
	} {
		path := filepath.Join(folder, name)
		must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, nil, 0o644),
			os.Chtimes(path, month, month), os.Chtimes(filepath.Dir(path), month, month)))
	}
	unlock, err := filelock.Try(filepath.Join(folder, ".building.lock"))
	must(t, err)
	defer unlock()
	found, err := candidate.Survey(folder, time.Now().AddDate(0, 0, -14))
	must(t, err)
	release, err := filelock.UseDir(t.Context(), filepath.Join(folder, "validating"))
	must(t, err)
	defer release()
	for _, old := range found {
		if err := old.Remove(); (err != nil) != (filepath.Base(old.Dir) == "validating") {
			t.Errorf("%s: %v", old.Dir, err)
		}
	}
	left, _ := fs.Glob(os.DirFS(folder), "*")
	left = slices.DeleteFunc(left, func(name string) bool { return strings.HasSuffix(name, ".lock") })
	if !slices.Equal(left, []string{".building.new", ".mine.new", "awaiting", "building", "mine.log", "not-ours", "recent", "validating", "with-notes"}) {
		t.Errorf("left: %q", left)
	}
}
