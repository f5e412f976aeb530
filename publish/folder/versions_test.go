package folder

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/publish"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

func publishSeveral(t *testing.T, n int) (Folder, []candidate.Candidate) {
	dir := filepath.Join(t.TempDir(), "my images")
	var all []candidate.Candidate
	for i := range n {
		all = append(all, booted(t))
		mustPublish(t, all[i], dir)
	}
	return Folder(dir), all
}

// wantVersions takes the current version, and then the kept ones.
func wantVersions(t *testing.T, f Folder, want ...int) {
	t.Helper()
	h, err := f.History()
	must(t, err)
	got := []int{h.Current.Version}
	for _, p := range h.Kept {
		got = append(got, p.Version)
	}
	if folders, _ := os.ReadDir(f.versions()); !slices.Equal(got, want) || len(folders) != len(h.Kept) {
		t.Errorf("versions %d in %v, want %d", got, folders, want)
	}
}

func rollback(t *testing.T, f Folder, version int) {
	t.Helper()
	_, err := f.rollback(t.Context(), version)
	must(t, err)
}

func TestRollbackGoesBackStepByStepAndCanBeUndone(t *testing.T) {
	f, all := publishSeveral(t, 4)
	wantVersions(t, f, 4, 3, 2)
	rollback(t, f, 0)
	wantWhole(t, string(f), all[2])
	rollback(t, f, 0)
	wantWhole(t, string(f), all[1])
	wantVersions(t, f, 2, 4, 3)
	rollback(t, f, 4)
	wantWhole(t, string(f), all[3])
}

func TestRollbackPassesOverAVersionThatWasRolledBack(t *testing.T) {
	f, all := publishSeveral(t, 2)
	rollback(t, f, 0)
	_, err := f.publish(t.Context(), booted(t), atBooted, 1)
	must(t, err)
	wantVersions(t, f, 3, 1)
	rollback(t, f, 0)
	wantWhole(t, string(f), all[0])
}

func TestKeepingNone(t *testing.T) {
	f, _ := publishSeveral(t, 2)
	_, err := f.publish(t.Context(), booted(t), atBooted, 0)
	must(t, err)
	wantVersions(t, f, 3)
}

func TestRefusedRollbackChangesNothing(t *testing.T) {
	f, all := publishSeveral(t, 4)
	must(t, os.WriteFile(filepath.Join(string(f.version(3)), "image.raw"), []byte("booted in place"), 0o644))
	must(t, os.Remove(f.version(2).file(reportFile)))
	for version, says := range map[int]string{0: "no longer has the SHA-256", 2: "report.json", 1: "not kept; the kept ones are [3 2]", 4: "the current one"} {
		if _, err := f.rollback(t.Context(), version); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
		wantWhole(t, string(f), all[3])
	}
	first, _ := publishSeveral(t, 1)
	if _, err := first.rollback(t.Context(), 0); exit.Of(err) != exit.Usage {
		t.Errorf("with one version: %v", err)
	}
}

func TestPruningSparesSomebodyElsesFiles(t *testing.T) {
	f, _ := publishSeveral(t, 2)
	notes := []string{filepath.Join(string(f.version(1)), "notes"), filepath.Join(f.versions(), "7")}
	for _, file := range notes {
		must(t, os.WriteFile(file, nil, 0o644))
	}
	_, err := f.publish(t.Context(), booted(t), atBooted, 0)
	must(t, err)
	if !exists(notes[0]) || !exists(notes[1]) {
		t.Error("a file is gone")
	}
}

func TestTheSameImageAgainUsesUpNoVersion(t *testing.T) {
	f, all := publishSeveral(t, 3)
	sums, _ := os.ReadFile(f.file(sumsFile))
	for range 3 {
		candidatetest.Try(t, &all[2], validate.Emulated, report.Booted)
		mustPublish(t, all[2], string(f))
	}
	if now, _ := os.ReadFile(f.file(sumsFile)); !bytes.Equal(now, sums) {
		t.Error("the folder was written again")
	}
	wantVersions(t, f, 3, 2, 1)

	candidatetest.Try(t, &all[2], "ssh:a", report.GPU)
	if p, err := f.publish(t.Context(), all[2], publish.Policy{}, DefaultKeep); err != nil || p.Level != report.GPU {
		t.Errorf("with more evidence: %+v, %v", p, err)
	}
	must(t, os.WriteFile(f.file("image.raw"), []byte("booted in place"), 0o644))
	mustPublish(t, all[2], string(f))
	wantWhole(t, string(f), all[2])
	wantVersions(t, f, 3, 2, 1)

	mustPublish(t, all[1], string(f))
	wantVersions(t, f, 4, 3, 1)
	rollback(t, f, 0)
	rollback(t, f, 0)
	wantWhole(t, string(f), all[0])
}

func TestAWithdrawnImageStaysOutUntilItIsReinstated(t *testing.T) {
	f, all := publishSeveral(t, 2)
	rollback(t, f, 0)
	// By the last round its version has been pruned.
	for range 4 {
		if _, err := f.publish(t.Context(), all[1], atBooted, DefaultKeep); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "--reinstate") {
			t.Fatalf("got %v", err)
		}
		mustPublish(t, booted(t), string(f))
	}
	_, err := f.publish(t.Context(), all[1], publish.Policy{Require: report.Booted, Reinstate: true}, DefaultKeep)
	must(t, err)
	mustPublish(t, booted(t), string(f))
	rollback(t, f, 0)
	wantWhole(t, string(f), all[1])
}

func TestNothingInTheFolderBlocksARollback(t *testing.T) {
	for name, file := range map[string]func(Folder) string{
		"a note":                       func(f Folder) string { return f.file("notes") },
		"a folder":                     func(f Folder) string { return f.file("old/notes") },
		"a note in the version":        func(f Folder) string { return f.version(1).file("notes") },
		"a note in the next place":     func(f Folder) string { return f.version(2).file("notes") },
		"a file with the place's name": func(f Folder) string { return string(f.version(2)) },
		"a damaged publication":        func(f Folder) string { return f.file(publicationFile) },
		"damaged sums":                 func(f Folder) string { return f.file(sumsFile) },
	} {
		t.Run(name, func(t *testing.T) {
			f, all := publishSeveral(t, 2)
			path := file(f)
			must(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("theirs"), 0o644)))
			rollback(t, f, 0)
			wantWhole(t, string(f), all[0])
			text, _ := os.ReadFile(path)
			aside, _ := os.ReadFile(path + ".kept")
			if !strings.Contains(name, "damaged") && string(text)+string(aside) != "theirs" {
				t.Errorf("%s is gone", path)
			}
			h, err := f.History()
			if digest, _ := diskfile.Digest(t.Context(), f.version(2).file("image.raw")); digest != all[1].Disk.SHA256 || !slices.Contains(h.Withdrawn, digest) {
				t.Errorf("the withdrawn image is not kept as such: %+v, %v", h, err)
			}
		})
	}
}

func TestAnEditedDiskIsNotTakenForThePublishedImage(t *testing.T) {
	f, all := publishSeveral(t, 1)
	must(t, os.WriteFile(all[0].DiskPath(), []byte("edited"), 0o644))
	if _, err := f.publish(t.Context(), all[0], atBooted, DefaultKeep); exit.Of(err) != exit.Image {
		t.Errorf("got %v", err)
	}
	wantWhole(t, string(f), all[0])
}
