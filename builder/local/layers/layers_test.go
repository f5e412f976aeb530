package layers

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

func TestMain(m *testing.M) {
	namespace.Enter()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, cache string) *Stack {
	t.Helper()
	if namespace.Check() != nil {
		t.Fatal(namespace.Diagnose())
	}
	s, err := New(t.Context(), cache, true)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Probe(); err != nil {
		t.Fatal(err)
	}
	return s
}

// add returns why the layer was made, and nothing if it came from the cache.
func add(t *testing.T, s *Stack, spec Spec, change func(tree string) error) (reason string) {
	t.Helper()
	spec.Parent = s.key
	must(t, s.Add(t.Context(), spec, nil, func(tree, why string) error {
		reason = why
		return change(tree)
	}))
	return reason
}

func writes(name, content string) func(string) error {
	return func(tree string) error {
		path := filepath.Join(tree, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
}

func read(t *testing.T, s *Stack, name string) string {
	t.Helper()
	tree, err := s.Open()
	must(t, err)
	data, _ := os.ReadFile(filepath.Join(tree, name))
	return string(data)
}

func TestAMissSaysWhy(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "a, b:c")
	for _, c := range []struct{ base, ucx, first, second string }{
		{"libc 1\ta", "ucx 1\ta", "it has not been built before", "it has not been built before"},
		{"libc 1\ta", "ucx 1\ta", "", ""},
		{"libc 1\ta", "ucx 2\tb", "", "changed: ucx 2"},
		{"libc 2\tb", "ucx 2\tb", "changed: libc 2", "an earlier step changed"},
	} {
		s := start(t, cache)
		first := add(t, s, Spec{Name: "base", Inputs: []string{c.base}}, writes("base", c.base))
		second := add(t, s, Spec{Name: "ucx", Inputs: []string{c.ucx}}, writes("ucx", c.ucx))
		if first != c.first || second != c.second || read(t, s, "base") != c.base || read(t, s, "ucx") != c.ucx {
			t.Errorf("%+v: the reasons are %q and %q, and the tree has %q and %q", c, first, second, read(t, s, "base"), read(t, s, "ucx"))
		}
	}
}

func TestModulesFitAnyParentUnlessTheyStray(t *testing.T) {
	for file, wantReuse := range map[string]bool{"usr/lib/modules/a.ko": true, "etc/ld.so.cache": false} {
		cache := t.TempDir()
		build := func(base string) (reused bool) {
			s := start(t, cache)
			add(t, s, Spec{Name: "base", Inputs: []string{base}}, writes("base", base))
			reused = add(t, s, Spec{Name: "modules", Within: []string{"/usr/lib/modules"}}, writes(file, "made")) == ""
			if read(t, s, file) != "made" || read(t, s, "base") != base {
				t.Errorf("%s on %s: the tree is wrong", file, base)
			}
			return reused
		}
		if first, other, same := build("one"), build("two"), build("one"); first || other != wantReuse || !same {
			t.Errorf("%s: reused at first %v, on another parent %v, on the same %v", file, first, other, same)
		}
	}
}

func TestADamagedLayerIsMadeAgain(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"content": writes("tree/file", "evil"),
		"added":   writes("tree/other", ""),
		"record":  writes("layer.json", "{"),
		"removed": func(dir string) error { return os.Remove(dir + "/tree/file") },
		"mode":    func(dir string) error { return os.Chmod(dir+"/tree/file", 0o777) },
	} {
		cache, spec := t.TempDir(), Spec{Name: "base"}
		first := start(t, cache)
		add(t, first, spec, writes("file", "good"))
		must(t, first.Verify(t.Context()))
		must(t, damage(first.lower[0].dir))
		if first.Verify(t.Context()) == nil {
			t.Errorf("%s: the running build did not notice", name)
		}
		second := start(t, cache)
		if reason := add(t, second, spec, writes("file", "good")); !strings.Contains(reason, "damaged") || read(t, second, "file") != "good" {
			t.Errorf("%s: reason %q, content %q", name, reason, read(t, second, "file"))
		}
	}
}

func TestAFailedStepLeavesNoLayer(t *testing.T) {
	s, spec := start(t, t.TempDir()), Spec{Name: "base"}
	err := s.Add(t.Context(), spec, nil, func(tree, _ string) error { return errors.Join(writes("half", "x")(tree), os.ErrInvalid) })
	if err == nil || s.Has(spec) || s.Height() != 0 {
		t.Fatalf("error %v, cached %v, height %d", err, s.Has(spec), s.Height())
	}
	if add(t, s, spec, writes("whole", "x")); read(t, s, "half") != "" {
		t.Error("the retry kept the failed try's file")
	}
}

func TestBuildsAtOnceMakeALayerOnce(t *testing.T) {
	cache := t.TempDir()
	var made atomic.Int32
	var builds sync.WaitGroup
	for range 4 {
		s := start(t, cache)
		builds.Go(func() {
			if err := s.Add(t.Context(), Spec{Name: "base"}, nil, func(tree, _ string) error { made.Add(1); return writes("file", "x")(tree) }); err != nil {
				t.Error(err)
			}
		})
	}
	if builds.Wait(); made.Load() != 1 {
		t.Errorf("it was made %d times", made.Load())
	}
}

func TestTheKeyFollowsWhatChangedOnTop(t *testing.T) {
	cache := t.TempDir()
	key := func(content string) string {
		s := start(t, cache)
		add(t, s, Spec{Name: "base"}, writes("etc/file", "x"))
		tree, err := s.Open()
		must(t, errors.Join(err, writes("etc/file", content)(tree)))
		key, err := s.Key(t.Context())
		must(t, err)
		return key
	}
	if a, again, b := key("a"), key("a"), key("b"); a != again || a == b {
		t.Errorf("the keys are %s, %s and %s", a, again, b)
	}
}

func TestALayerInUseIsNotRemoved(t *testing.T) {
	s := start(t, t.TempDir())
	add(t, s, Spec{Name: "base"}, writes("file", "x"))
	dir := s.lower[0].dir
	if err := Remove(dir); !errors.Is(err, filelock.ErrHeld) {
		t.Fatalf("got %v", err)
	}
	must(t, errors.Join(s.Close(), Remove(dir)))
	if _, err := os.Stat(dir); err == nil {
		t.Error("it is still there")
	}
}

func TestAPackedLayerStillHidesWhatItRemoved(t *testing.T) {
	replace := func(tree string) error {
		return errors.Join(os.Remove(tree+"/gone"), os.RemoveAll(tree+"/dir"), writes("dir/new", "x")(tree))
	}
	build := func(s *Stack) string {
		return add(t, s, Spec{Name: "base"}, func(tree string) error { return errors.Join(writes("gone", "x")(tree), writes("dir/old", "x")(tree)) }) +
			add(t, s, Spec{Name: "top"}, replace)
	}
	from, to, file := start(t, t.TempDir()), start(t, t.TempDir()), filepath.Join(t.TempDir(), "a:b")
	build(from)
	for _, l := range from.lower {
		must(t, Pack(t.Context(), l.dir, file))
		if to.Unpack(t.Context(), strings.Repeat("0", 64), file) == nil {
			t.Error("a layer was taken under another's key")
		}
		must(t, to.Unpack(t.Context(), filepath.Base(l.dir), file))
	}
	if reasons := build(to); reasons != "" || read(t, to, "gone")+read(t, to, "dir/old") != "" || read(t, to, "dir/new") != "x" {
		t.Errorf("reasons %q, or the tree is wrong", reasons)
	}
}

func TestAKilledBuildsFolderIsSwept(t *testing.T) {
	cache := t.TempDir()
	running, killed := start(t, cache), start(t, cache)
	killed.release()
	start(t, cache)
	_, runningErr := os.Stat(running.Scratch())
	if _, killedErr := os.Stat(killed.Scratch()); runningErr != nil || killedErr == nil {
		t.Errorf("the running build's folder: %v; the killed one's: %v", runningErr, killedErr)
	}
}
