package formats_test

// Only this file calls the product's packages. The rest goes through hpcimage.

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/provisioners"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/machinetest"
)

func TestEveryValueSurvivesReading(t *testing.T) {
	s := newSite(t)
	check := func(name string, value any, err error) {
		t.Helper()
		must(t, err)
		wantWhole(t, name, original(t, name), encode(t, value))
	}
	for _, name := range []string{"stack/site.lock.json", "lab/lab.lock.json"} {
		l, err := lock.Read(s.path(name))
		check(name, l, err)
	}
	for _, name := range []string{"manifest.json", "published/lab.versions/1/manifest.json"} {
		m, err := manifest.Parse(s.read(name))
		check(name, m, err)
	}
	for _, name := range []string{"report.json", "published/lab/report.json"} {
		r, err := report.Parse(s.read(name))
		check(name, r, err)
	}
	for _, name := range []string{"lab-1", "lab-2", "lab-3", "lab-5"} {
		c, err := candidate.Load(s.path("candidates/" + name))
		// The folder has moved, which the reader corrects.
		c.Dir = "/srv/images/candidates/" + name
		check("candidates/"+name+"/candidate.json", c, err)
	}
	f, err := candidate.LoadFailure(s.path("candidates/lab-4.failed.json"))
	check("candidates/lab-4.failed.json", f, err)
}

// emptyMirrors stand for the lab's repositories. The lock and the cache are enough, so nothing may be asked of them.
func emptyMirrors(t *testing.T) map[string]string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a mirror was asked for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return map[string]string{"lab-deb": server.URL, "lab-rpm": server.URL, "lab-conda": server.URL, "lab-files": server.URL}
}

// labMachine has a release of the lab's stack, and the record of that name in place of its own.
func labMachine(s *site, release, record string) (machine machinetest.Machine, converge func(release string)) {
	t := s.t
	s.hpcimage(0, "cache", "import", "cache-export")
	stack, err := recipes.Load(s.path("lab/lab.hcl"))
	must(t, err)
	machine, mirrors, quiet := machinetest.New(t, "lab", "1"), emptyMirrors(t), func(string) {}
	machine.Sh(t, "mkdir -p /lib/modules/6.1.0-9/build/include; touch /lib/modules/6.1.0-9/build/.config")
	converge = func(release string) {
		t.Helper()
		pinned, err := lock.Pin(t.Context(), lock.Request{
			Stack: stack, Vars: map[string]string{"release": release}, Mirrors: mirrors, Store: cache.Dir(s.path("cache")).Downloads(), Say: quiet,
		})
		must(t, err)
		p := provisioners.Provisioner{Machine: machine, OS: pinned.Plan.OS, Fetch: pinned.Fetch, Log: io.Discard}
		_, err = p.Converge(t.Context(), pinned)
		must(t, err)
	}
	converge(release)
	must(t, os.WriteFile(filepath.Join(machine.Dir, "var/lib/hpcimage/applied.json"), s.read(record), 0o644))
	machine.Sh(t, ": >"+machinetest.Calls)
	return machine, converge
}

func TestAMachinesRecordSaysWhatALaterStackTakesAway(t *testing.T) {
	machine, converge := labMachine(newSite(t), "1", "applied.json")
	const installed = `ls -d /etc/fabric.conf /opt/tools /opt/transport /usr/src/fabric-1.7/* /lib/modules/*/updates/* 2>/dev/null || true
		apt-mark showhold; dpkg-query -Wf '${db:Status-Status} ${Package}\n' | grep '^installed .*fabric' || true`
	if got := machine.Sh(t, installed); strings.Count(got, "\n") < 9 {
		t.Fatalf("the stack has installed only:\n%s", got)
	}
	converge("0")
	if got := machine.Sh(t, installed); got != "" {
		t.Errorf("a stack without the recipe leaves:\n%s", got)
	}
	if calls := machine.Read(machinetest.Calls); !strings.Contains(calls, "systemctl disable fabric.service") {
		t.Errorf("the service stays enabled:\n%s", calls)
	}
}

func TestARunThatBrokeOffIsFinished(t *testing.T) {
	machine, converge := labMachine(newSite(t), "4", "applied-unfinished.json")
	converge("4")
	if calls := machine.Read(machinetest.Calls); !strings.Contains(calls, "update-initramfs") {
		t.Errorf("no initramfs was made:\n%s", calls)
	}
}

func TestAGalleryVersionIsPublishedOnItsStoredEvidence(t *testing.T) {
	s, cloud := newSite(t), armtest.Start(t)
	s.env = append(s.env, cloud.Env(time.Millisecond)...)
	version := cloud.AddVersion(cloud.Define("lab", "TrustedLaunchSupported"), "1.0.0", true, decode[map[string]string](t, s.read("azure/version-tags.json")))
	s.hpcimage(0, "publish", "candidates/lab-2", "--azure")
	if latest := cloud.History().Latest; len(latest) != 1 || !strings.HasSuffix(version, latest[0]) {
		t.Errorf("the latest became %q, want %s", latest, version)
	}
	// Publishing rewrites the candidate.
	stored := decode[map[string]json.RawMessage](t, original(t, "candidates/lab-2/candidate.json"))
	delete(stored, "dir")
	wantWhole(t, "the candidate", encode(t, stored), s.read("candidates/lab-2/candidate.json"))
}

func TestALedgerHasItsResourcesRemovedUnlessItKeepsThem(t *testing.T) {
	s, cloud := newSite(t), armtest.Start(t)
	type ledger struct {
		Endpoint  string
		Keep      bool
		Resources []string
	}
	runs := filepath.Join(cloud.Settings().StateDirectory, "runs")
	must(t, os.MkdirAll(runs, 0o700))
	files, err := os.ReadDir(s.path("azure/runs"))
	must(t, err)
	kept := map[string]bool{}
	for _, file := range files {
		data := s.read("azure/runs/" + file.Name())
		l := decode[ledger](t, data)
		// A ledger counts only for its own cloud, and the stand-in has another port each time.
		must(t, os.WriteFile(filepath.Join(runs, file.Name()), bytes.ReplaceAll(data, []byte(l.Endpoint), []byte(cloud.URL)), 0o600))
		for _, id := range l.Resources {
			cloud.Put(id, armtest.Object{"location": "westus3"})
			kept[id] = l.Keep
		}
	}
	client, err := azure.Connect(cloud.Settings(), "", func(text string) { t.Log(text) })
	must(t, err)
	client.Reclaim(t.Context())
	for id, keep := range kept {
		asked := slices.ContainsFunc(cloud.History().Calls, func(c armtest.Call) bool {
			return c.Method == http.MethodDelete && strings.EqualFold(c.Path, id)
		})
		if there := cloud.Get(id) != nil; there != keep || asked == keep {
			t.Errorf("%s: kept is %v, there is %v, and its removal was asked for: %v", id, keep, there, asked)
		}
	}
	if len(kept) != 14 {
		t.Errorf("the ledgers have %d resources", len(kept))
	}
}
