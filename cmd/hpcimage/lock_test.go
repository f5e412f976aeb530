package main

import (
	"bytes"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

// smallStack has a kernel, and a recipe that takes a version.
func smallStack(t *testing.T) (server *repotest.Server, write func(version string) *recipes.Stack) {
	repotest.Need(t, "apt-get")
	server, dir := repotest.New(t), t.TempDir()
	server.Apt("os", "./", nil, repotest.Package{Name: "linux-image", Version: "1-1", Depends: []string{"linux-image-6.1"}},
		repotest.Package{Name: "linux-image-6.1", Version: "1-1"}, repotest.Package{Name: "tool", Version: "1-1"})
	return server, func(version string) *recipes.Stack {
		return server.Stack(dir, "apt", "variable \"v\" { default = \""+version+"\" }\nuse \"tool\" { version = var.v }",
			"recipe \"tool\" {\ndescription = \"\"\ninput \"version\" { type = version }\napt {\npackages = [\"tool\"]\nversion = input.version\n}\n}")
	}
}

func TestLockCheck(t *testing.T) {
	server, write := smallStack(t)
	stack, unused := write("1").Path, t.TempDir()+"/cache"
	check := func(want exit.Status, text string, args ...string) {
		t.Helper()
		before, _ := os.ReadFile(lock.PathFor(stack))
		asked := len(server.Asked())
		stdout, stderr, status := hpcimage(t, append([]string{"lock", stack, "--check", "--cache", unused}, args...)...)
		if status != want || !strings.Contains(stdout+stderr, text) {
			t.Errorf("want %d and %q, got %d: %s%s", want, text, status, stdout, stderr)
		}
		after, _ := os.ReadFile(lock.PathFor(stack))
		if _, err := os.Stat(unused); err == nil || !bytes.Equal(before, after) || len(server.Asked()) > asked {
			t.Error("the check has written something, or asked the mirror")
		}
	}
	check(exit.Image, "stack.lock.json is missing\nRun: hpcimage lock "+stack)
	if _, stderr, status := hpcimage(t, "lock", stack, "--cache", t.TempDir()); status != exit.Passed {
		t.Fatal(stderr)
	}
	check(exit.Passed, "is fresh: it pins 3 files")
	check(exit.Passed, `"kernel": "6.1"`, "--json")
	check(exit.Passed, "is fresh", "--var", "v=1")
	check(exit.Image, "no variant for these variables", "--var", "v=2")
	check(exit.Usage, "update", "--update", "tool")
	write("2")
	check(exit.Image, "is stale: it was made for other packages of tool")
}

// prune returns the names of the files that are left, but for the cache's own locks.
func prune(t *testing.T, dir string, args ...string) (left []string) {
	t.Helper()
	if _, stderr, status := hpcimage(t, append([]string{"cache", "prune", "--cache", dir}, args...)...); status != exit.Passed {
		t.Fatal(stderr)
	}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains([]string{"work.lock", "prune.lock", "downloads/in-use.lock"}, name) {
			left = append(left, name)
		}
		return err
	}))
	return left
}

func TestABuildUsesItsDownloadsEvenIfItReadsNone(t *testing.T) {
	_, write := smallStack(t)
	stack, dir := write("1"), t.TempDir()
	fetchLongAgo := func() {
		if _, stderr, status := hpcimage(t, "fetch", stack.Path, "--cache", dir); status != exit.Passed {
			t.Fatal(stderr)
		}
		files, _ := filepath.Glob(dir + "/downloads/*")
		for _, file := range files {
			must(t, os.Chtimes(file, time.Time{}, time.Now().AddDate(0, 0, -40)))
		}
	}
	fetchLongAgo()
	if left := prune(t, dir); left != nil {
		t.Errorf("unused, and left: %q", left)
	}
	fetchLongAgo()
	store := cache.Dir(dir).Downloads()
	_, err := lock.Pin(t.Context(), lock.Request{Stack: stack, Store: store})
	must(t, err)
	if left := prune(t, dir, "--days", "0"); len(slices.DeleteFunc(left, func(name string) bool { return filepath.Ext(name) != "" })) != 3 {
		t.Errorf("left during the build: %q", left)
	}
	store.Close()
	if left := prune(t, dir); len(left) != 3 {
		t.Errorf("left after the build: %q", left)
	}
}

func TestAPartIsPrunedOnceItsFetchIsKilled(t *testing.T) {
	_, write := smallStack(t)
	stack, dir := write("1").Path, t.TempDir()
	if _, stderr, status := hpcimage(t, "lock", stack, "--cache", dir); status != exit.Passed {
		t.Fatal(stderr)
	}
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte("a start"))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer slow.Close()
	self, err := os.Executable()
	must(t, err)
	fetch := exec.Command(self, "fetch", stack, "--cache", dir, "--mirror", "os="+slow.URL)
	fetch.Env = append(os.Environ(), asProgram+"=1")
	must(t, fetch.Start())
	defer func() { _ = fetch.Process.Kill() }()
	parts := func() int {
		found, _ := filepath.Glob(dir + "/downloads/*.part")
		return len(found)
	}
	for end := time.Now().Add(time.Minute); parts() < 3 && time.Now().Before(end); {
		time.Sleep(10 * time.Millisecond)
	}
	if prune(t, dir, "--days", "0"); parts() != 3 {
		t.Errorf("a live fetch has %d parts", parts())
	}
	must(t, fetch.Process.Kill())
	_ = fetch.Wait()
	if left := prune(t, dir); left != nil {
		t.Errorf("left: %q", left)
	}
}

func TestPruneRemovesLeftoversAndNothingOfTheUsers(t *testing.T) {
	dir, key := t.TempDir(), func(digit string) string { return strings.Repeat(digit, 64) }
	t.Setenv("TMPDIR", dir)
	users := []string{
		"downloads/" + key("1") + "/notes", "downloads/film.part", "images/" + key("2") + "/notes", "layers/" + key("3") + "/notes",
		"notes", "work/2026/notes", "work/thesis/notes",
	}
	leftovers := []string{
		"work/hpcimage-build-1/top/tree/file", "work/123/lock", "work/123/tree/file", "images/" + key("4") + "/disk", "layers/" + key("5") + ".lock",
		"downloads/new-1.part/file", "downloads/hpcimage-download-1.tmp/file", "hpcimage-apt-1.tmp/status",
	}
	for _, name := range slices.Concat(users, leftovers) {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, nil, 0o644))
		must(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -1)))
	}
	must(t, os.WriteFile(dir+"/work.lock", nil, 0o644))
	if left := prune(t, dir); !slices.Equal(left, users) {
		t.Errorf("left: %q", left)
	}
	// Like a build, an import clears up before it starts.
	if _, stderr, status := hpcimage(t, "cache", "import", dir+"/none", "--cache", dir); status != exit.Passed {
		t.Fatal(stderr)
	}
	if left := prune(t, dir, "--days", "0"); !slices.Equal(left, users) {
		t.Errorf("left of the user's files: %q", left)
	}
}
