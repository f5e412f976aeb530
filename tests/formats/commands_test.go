package formats_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The catalog moves on, so only what the user's own files decide has to stay in a plan.
func TestAStackPlansWhatItsUserAskedFor(t *testing.T) {
	s := newSite(t)
	type part = map[string]any
	type plan struct {
		Stack  string            `json:"stack"`
		Vars   map[string]string `json:"vars"`
		Arch   string            `json:"arch"`
		GPUs   []string          `json:"gpus"`
		Steps  []part            `json:"steps"`
		Notes  []string          `json:"notes"`
		Waived []string          `json:"waived"`
		OS     struct {
			Name string `json:"name"`
		} `json:"os"`
		Expect struct {
			Files         []part   `json:"files"`
			Libraries     []part   `json:"libraries"`
			ModuleOptions []part   `json:"module_options"`
			Commands      []part   `json:"commands"`
			Blacklist     []string `json:"blacklist"`
			KernelArgs    []string `json:"kernel_args"`
			Services      []string `json:"services"`
		} `json:"expect"`
	}
	shipped := func(p part) bool { return p["recipe"] != "site" }
	for name, vars := range map[string][]string{
		"stack/site.plan.json":      nil,
		"stack/site-vars.plan.json": {"--var", "cluster=süd", "--var", "nodes=12", "--var", "munge=0.5.16"},
	} {
		own := decode[plan](t, original(t, name))
		own.Steps = append([]part{{"recipe": "rdma-core"}}, slices.DeleteFunc(own.Steps, shipped)...)
		e := &own.Expect
		e.Files, e.Libraries = slices.DeleteFunc(e.Files, shipped), slices.DeleteFunc(e.Libraries, shipped)
		e.KernelArgs, e.Services = e.KernelArgs[len(e.KernelArgs)-1:], e.Services[len(e.Services)-1:]
		got, _ := s.hpcimage(0, append([]string{"plan", "stack/site.hcl", "--json"}, vars...)...)
		wantWhole(t, name, encode(t, own), got)
	}
}

func TestLocksManifestsAndImagesCanBeCompared(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ before, after, want string }{
		{"manifest.json", "candidates/lab-3", "3.0-1"},
		{"published/lab", "candidates/lab-1", "1.0-1"},
		{"manifest.json", "stack/site.lock.json", "libmunge2"},
	} {
		if out, _ := s.hpcimage(0, "diff", c.before, c.after); !bytes.Contains(out, []byte("2.0-1")) || !bytes.Contains(out, []byte(c.want)) {
			t.Errorf("%s and %s differ by:\n%s", c.before, c.after, out)
		}
	}
}

func TestACandidateIsPublishedAsItsEvidenceAllows(t *testing.T) {
	s := newSite(t)
	s.hpcimage(4, "publish", "candidates/lab-1", "new")
	s.hpcimage(0, "publish", "candidates/lab-1", "new", "--require", "booted")
	wantWhole(t, "the report", original(t, "published/lab.versions/1/report.json"), s.read("new/report.json"))

	s.hpcimage(0, "publish", "candidates/lab-2", "new")
	wantWhole(t, "the reports", original(t, "published/lab/reports.json"), s.read("new/reports.json"))
	for _, name := range []string{"image.qcow2", "manifest.json"} {
		if !bytes.Equal(s.read("new/"+name), original(t, "published/lab/"+name)) {
			t.Errorf("%s is not what the release published", name)
		}
	}

	if _, said := s.hpcimage(1, "publish", "candidates/lab-3", "new", "--require", "booted", "--target", "qemu"); !strings.Contains(said, "dma-buf-export-failed") {
		t.Errorf("the refusal does not name the stored failure:\n%s", said)
	}
}

func TestAPublicationRollsBackAndTakesTheNextImage(t *testing.T) {
	s := newSite(t)
	holds := func(folder, want string) {
		t.Helper()
		files, err := os.ReadDir(filepath.Join(released, want))
		must(t, err)
		for _, file := range files {
			if !bytes.Equal(s.read(folder+"/"+file.Name()), original(t, want+"/"+file.Name())) {
				t.Errorf("%s does not have %s of %s", folder, file.Name(), want)
			}
		}
	}
	const folder, first = "published/lab", "published/lab.versions/1"
	history, _ := s.hpcimage(0, "rollback", folder, "--list", "--json")
	stored := `{"current": ` + string(original(t, folder+"/publication.json")) + `, "kept": [` + string(original(t, first+"/publication.json")) + `]}`
	wantWhole(t, "the history", []byte(stored), history)

	s.hpcimage(0, "rollback", folder)
	holds(folder, first)
	s.hpcimage(0, "rollback", folder, "--to", "2")
	holds(folder, folder)

	next, _ := s.hpcimage(0, "publish", "candidates/lab-5", folder, "--require", "booted", "--json")
	wantWhole(t, "the next publication", []byte(`{"version": 3, "replaces": 2}`), next)
	holds(first, first)
	s.hpcimage(0, "rollback", folder)
	holds(folder, folder)
}

func TestAMatrixFindsCandidatesAndFailures(t *testing.T) {
	s := newSite(t)
	out, _ := s.hpcimage(1, "matrix", "lab/lab.hcl", "candidates", "--axis", "release=1,2,3,4", "--json")
	failure := decode[struct{ Error string }](t, original(t, "candidates/lab-4.failed.json"))
	wantWhole(t, "the results", []byte(`{"cells": [
		{"vars": {"release": "1"}, "verdict": "pass", "level": "booted"},
		{"vars": {"release": "2"}, "verdict": "pass"},
		{"vars": {"release": "3"}, "verdict": "fail", "cause": "dma-buf-export-failed"},
		{"vars": {"release": "4"}, "level": "none"}]}`), out)
	if !bytes.Contains(out, []byte(failure.Error)) {
		t.Errorf("the results lack %q:\n%s", failure.Error, out)
	}
}

func TestACacheExportIsImportedAndServesTheLock(t *testing.T) {
	s := newSite(t)
	out, said := s.hpcimage(0, "cache", "import", "cache-export", "--json")
	files, err := os.ReadDir(s.path("cache-export"))
	must(t, err)
	for _, file := range files {
		if key, _, _ := strings.Cut(file.Name(), "."); !bytes.Contains(out, []byte(key)) {
			t.Errorf("%s was not imported: %s", file.Name(), said)
		}
	}
	wantWhole(t, "the layer", []byte(`{"entries": [{"kind": "layers", "name": "fabric"}]}`), out)

	var flags []string
	for name, address := range emptyMirrors(t) {
		flags = append(flags, "--mirror", name+"="+address)
	}
	for _, variable := range []string{"os=lab-dnf", "release=0", "release=1", "release=2", "release=3", "release=4", "release=5"} {
		s.hpcimage(0, append([]string{"fetch", "lab/lab.hcl", "--var", variable}, flags...)...)
	}
	wantWhole(t, "the lock", original(t, "lab/lab.lock.json"), s.read("lab/lab.lock.json"))
}

func TestALockStaysFreshUntilItsStackChanges(t *testing.T) {
	s := newSite(t)
	s.hpcimage(0, "lock", "stack/site.hcl", "--check")
	must(t, os.WriteFile(s.path("stack/site.hcl"), append(s.read("stack/site.hcl"), "use \"container-engine\" {}\n"...), 0o644))
	s.hpcimage(1, "lock", "stack/site.hcl", "--check")
}
