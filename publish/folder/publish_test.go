package folder

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/publish"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

var atBooted = publish.Policy{Require: report.Booted}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func booted(t *testing.T) candidate.Candidate {
	c := candidatetest.New(t)
	c.Reports = []report.Report{candidatetest.Report(c, validate.Emulated, report.Booted)}
	must(t, c.Save())
	return c
}

func (f Folder) publish(ctx context.Context, c candidate.Candidate, policy publish.Policy, keep int) (Publication, error) {
	version, err := publish.To(ctx, Destination{string(f), keep}, c, policy)
	p, _ := version.(Publication)
	return p, err
}

func mustPublish(t *testing.T, c candidate.Candidate, dir string) {
	t.Helper()
	_, err := Folder(dir).publish(t.Context(), c, atBooted, DefaultKeep)
	must(t, err)
}

// wantWhole checks that dir holds one of the candidates, all of it, and that no working file but the lock is left.
func wantWhole(t *testing.T, dir string, candidates ...candidate.Candidate) {
	t.Helper()
	sums := exec.Command("sha256sum", "--check", "--strict", sumsFile)
	sums.Dir = dir
	if out, err := sums.CombinedOutput(); err != nil || bytes.Count(out, []byte(": OK")) < 5 {
		t.Errorf("%v\n%s", err, out)
	}
	digest, err := diskfile.Digest(t.Context(), filepath.Join(dir, "image.raw"))
	must(t, err)
	manifest, _ := os.ReadFile(filepath.Join(dir, "manifest.json"))
	text, _ := os.ReadFile(filepath.Join(dir, "report.json"))
	r, err := report.Parse(text)
	must(t, err)
	if !slices.ContainsFunc(candidates, func(c candidate.Candidate) bool {
		return c.Disk.SHA256 == digest && bytes.Equal(manifest, c.ManifestFile()) && r.Subject == c.Subject(r.Subject.Target)
	}) {
		t.Errorf("%s holds another image, or a mixture", dir)
	}
	if beside, _ := filepath.Glob(Folder(dir).hidden("*")); len(beside) != 1 {
		t.Errorf("beside the folder: %v", beside)
	}
}

func TestPublishingReplacesTheEarlierImage(t *testing.T) {
	dir, c := filepath.Join(t.TempDir(), "new", "my images"), booted(t)
	mustPublish(t, booted(t), dir)
	mustPublish(t, c, dir)
	must(t, os.WriteFile(c.DiskPath(), []byte("a later edit must not reach what was published"), 0o644))
	wantWhole(t, dir, c)
}

func TestRefusalKeepsTheEarlierImage(t *testing.T) {
	type scene struct {
		candidate.Candidate
		publish.Policy
	}
	for name, test := range map[string]struct {
		spoil  func(*testing.T, *scene)
		status exit.Status
		says   string
	}{
		"gpu by default":  {func(_ *testing.T, s *scene) { s.Require = "" }, exit.Incomplete, "dma-buf (level gpu)"},
		"never validated": {func(_ *testing.T, s *scene) { s.Reports = nil }, exit.Incomplete, "kernel (level booted)"},
		"unknown level":   {func(_ *testing.T, s *scene) { s.Require = "none" }, exit.Usage, "not a level"},
		"absent target":   {func(_ *testing.T, s *scene) { s.Targets = []string{"ssh:a"} }, exit.Incomplete, "no report from ssh:a"},
		"edited disk": {func(t *testing.T, s *scene) {
			must(t, os.WriteFile(s.DiskPath(), []byte("edited"), 0o644))
		}, exit.Image, "changed after"},
		"edited disk and digest": {func(t *testing.T, s *scene) {
			must(t, os.WriteFile(s.DiskPath(), []byte("edited"), 0o644))
			s.Disk.SHA256, _ = diskfile.Digest(t.Context(), s.DiskPath())
		}, exit.Image, "names the disk"},
		"raw bytes called qcow2": {func(_ *testing.T, s *scene) { s.Disk.Format = "qcow2" }, exit.Image, "is a raw disk"},
		"failure before a pass": {func(t *testing.T, s *scene) {
			candidatetest.Try(t, &s.Candidate, "ssh:a", report.GPU, candidatetest.Failure(report.Image))
			candidatetest.Try(t, &s.Candidate, "ssh:a", report.GPU)
		}, exit.Image, "hpcimage overrule"},
		"failure on another gallery version of this disk": {func(t *testing.T, s *scene) {
			candidatetest.Try(t, &s.Candidate, "azure:size", report.GPU, candidatetest.Failure(report.Image))
			s.SetAzure("another")
		}, exit.Image, "image-broke"},
		"edited manifest": {func(_ *testing.T, s *scene) {
			s.RawManifest = bytes.Replace(s.RawManifest, []byte("h100"), []byte("b200"), 1)
		}, exit.Image, "names the manifest"},
		"another image's report":   {func(t *testing.T, s *scene) { s.Reports = booted(t).Reports }, exit.Image, "another image"},
		"another image's manifest": {func(t *testing.T, s *scene) { s.RawManifest = booted(t).RawManifest }, exit.Image, "its manifest is of build"},
		"a report of hpcprobe's":   {func(_ *testing.T, s *scene) { s.Reports[0].Subject.ImageSHA256 = "" }, exit.Image, "names the disk"},
		"edited level": {func(_ *testing.T, s *scene) {
			s.Require, s.Reports[0].Level = report.GPU, report.GPU
		}, exit.Incomplete, "reaches booted"},
		"skipped check": {func(_ *testing.T, s *scene) { s.Reports[0].Checks[2].Status = report.Skip }, exit.Incomplete, "kernel"},
		"failed inspection": {func(_ *testing.T, s *scene) {
			s.Inspection = append(s.Inspection, candidatetest.Failure(report.Image))
		}, exit.Image, "sealed tree"},
		"gpu claimed without hardware": {func(_ *testing.T, s *scene) {
			s.Require, s.Reports[0] = report.GPU, candidatetest.Report(s.Candidate, validate.Emulated, report.GPU)
		}, exit.Incomplete, "no real GPU"},
		"one node of two falls short": {func(t *testing.T, s *scene) {
			s.Require = report.GPU
			candidatetest.Try(t, &s.Candidate, "ssh:a", report.GPU)
			candidatetest.Try(t, &s.Candidate, "ssh:b", report.Booted)
		}, exit.Incomplete, "on ssh:b"},
		"broken node": {func(t *testing.T, s *scene) {
			candidatetest.Try(t, &s.Candidate, "ssh:a", report.GPU, candidatetest.Failure(report.Host))
		}, exit.Host, "host-broke"},
		"image's fault on a target that is not required": {func(t *testing.T, s *scene) {
			s.Targets = []string{validate.Emulated}
			candidatetest.Try(t, &s.Candidate, "ssh:a", report.GPU, candidatetest.Failure(report.Image))
		}, exit.Image, "image-broke"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, earlier, s := filepath.Join(t.TempDir(), "images"), booted(t), scene{booted(t), atBooted}
			mustPublish(t, earlier, dir)
			test.spoil(t, &s)
			must(t, s.Save())
			_, err := Folder(dir).publish(t.Context(), s.Candidate, s.Policy, DefaultKeep)
			if exit.Of(err) != test.status || !strings.Contains(err.Error(), test.says) || !strings.Contains(err.Error(), "kept in "+s.Dir) {
				t.Errorf("status %d: %v", exit.Of(err), err)
			}
			wantWhole(t, dir, earlier)
		})
	}
}

func TestLevelIsTheLowestOfTheRequiredTargets(t *testing.T) {
	c := booted(t)
	candidatetest.Try(t, &c, "ssh:a+b", report.Fabric, report.Check{ID: "devices/gpu0", Status: report.Pass, GPU: "NVIDIA A100-SXM4-80GB"})
	candidatetest.Try(t, &c, "ssh:c", report.GPU)
	p, err := Folder(t.TempDir()).publish(t.Context(), c, publish.Policy{}, DefaultKeep)
	if err != nil || p.Level != report.GPU || !slices.Equal(p.UntestedGPUs, []string{"h100"}) {
		t.Errorf("got %+v, %v", p, err)
	}
	candidatetest.Try(t, &c, "ssh:broken", report.GPU, candidatetest.Failure(report.Host))
	if p, err = Folder(t.TempDir()).publish(t.Context(), c, publish.Policy{Targets: []string{"ssh:a+b"}}, DefaultKeep); err != nil || p.Level != report.Fabric {
		t.Errorf("with named targets: %+v, %v", p, err)
	}
}

func TestSomebodyElsesFilesAreNotDeleted(t *testing.T) {
	published, foreign := t.TempDir(), t.TempDir()
	mustPublish(t, booted(t), published)
	must(t, os.WriteFile(filepath.Join(foreign, sumsFile), []byte("0  notes\n"), 0o644))
	for _, dir := range []string{published, foreign} {
		notes := filepath.Join(dir, "notes")
		must(t, os.WriteFile(notes, nil, 0o644))
		for _, output := range []string{dir, notes} {
			if _, err := Folder(output).publish(t.Context(), booted(t), atBooted, DefaultKeep); exit.Of(err) != exit.Usage {
				t.Errorf("got %v", err)
			}
		}
		if _, err := os.Stat(notes); err != nil {
			t.Error(err)
		}
	}
}

func TestPublishersAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "images")
	candidates := []candidate.Candidate{booted(t), booted(t), booted(t), booted(t)}
	var publishers sync.WaitGroup
	for _, c := range candidates {
		publishers.Go(func() {
			if _, err := Folder(dir).publish(t.Context(), c, atBooted, DefaultKeep); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()
	wantWhole(t, dir, candidates...)
}

func TestEarlierImageSurvivesAKilledAndAnInterruptedPublisher(t *testing.T) {
	parent, earlier := t.TempDir(), booted(t)
	dir := filepath.Join(parent, "images")
	mustPublish(t, earlier, dir)
	// This is how a kill between two renames leaves things, on a file system that cannot exchange names.
	must(t, os.Rename(dir, filepath.Join(parent, ".images.hpcimage-new.old")))
	must(t, os.MkdirAll(filepath.Join(parent, ".images.hpcimage-new", "half"), 0o755))
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := Folder(dir).publish(ctx, booted(t), atBooted, DefaultKeep); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantWhole(t, dir, earlier)
}

func TestLinkToTheFolderStaysALink(t *testing.T) {
	dir, link, c := filepath.Join(t.TempDir(), "images"), filepath.Join(t.TempDir(), "current"), booted(t)
	mustPublish(t, booted(t), dir)
	must(t, os.Symlink(dir, link))
	mustPublish(t, c, link)
	wantWhole(t, dir, c)
}
