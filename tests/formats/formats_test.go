// Package formats_test holds today's readers to the files that releases have stored.
package formats_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var program string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "hpcimage-formats-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "hpcimage")
	if out, err := exec.Command("go", "build", "-tags", "netgo,osusergo", "-ldflags", "-s -w", "-o", program, "../../cmd/hpcimage").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building hpcimage: %v\n%s", err, out))
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a copy of a release's files, with an empty cache.
type site struct {
	t   *testing.T
	dir string
	env []string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t, dir: t.TempDir()}
	must(t, os.CopyFS(s.dir, os.DirFS(released)))
	s.env = []string{"HPCIMAGE_CACHE=" + s.path("cache")}
	return s
}

const released = "testdata/333c937"

// original reads a file as the release wrote it.
func original(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(released, name))
	must(t, err)
	return data
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) read(name string) []byte {
	s.t.Helper()
	data, err := os.ReadFile(s.path(name))
	must(s.t, err)
	return data
}

// hpcimage runs the program, which has to exit with this status, and returns its result and its messages.
func (s *site) hpcimage(status int, args ...string) (stdout []byte, stderr string) {
	s.t.Helper()
	var out, messages bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, append(os.Environ(), s.env...), &out, &messages
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(s.t, err)
	}
	if got := cmd.ProcessState.ExitCode(); got != status {
		s.t.Fatalf("hpcimage %s exits with %d, want %d:\n%s%s", strings.Join(args, " "), got, status, &out, &messages)
	}
	return out.Bytes(), messages.String()
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(data, &value))
	return value
}

func encode[T any](t *testing.T, value T) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	must(t, err)
	return data
}

// wantWhole requires every value of one JSON text in another, which may have more.
func wantWhole(t *testing.T, what string, stored, got []byte) {
	t.Helper()
	for _, path := range lost("", decode[any](t, stored), decode[any](t, got)) {
		t.Errorf("%s has lost %s", what, path)
	}
}

// lost lists the values that got lacks. A list may gain members, and an empty value may be left out.
func lost(path string, stored, got any) (paths []string) {
	switch stored := stored.(type) {
	case nil:
	case map[string]any:
		fields, _ := got.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(stored)) {
			paths = append(paths, lost(path+"."+name, stored[name], fields[name])...)
		}
	case []any:
		rest, _ := got.([]any)
		for i, member := range stored {
			at := slices.IndexFunc(rest, func(other any) bool { return lost("", member, other) == nil })
			if at < 0 {
				var next any
				if len(rest) > 0 {
					next = rest[0]
				}
				return lost(fmt.Sprintf("%s[%d]", path, i), member, next)
			}
			rest = rest[at+1:]
		}
	default:
		if stored != got && (got != nil || !slices.Contains([]any{"", false, 0.0}, stored)) {
			paths = append(paths, fmt.Sprintf("%s = %v, which is now %v", path, stored, got))
		}
	}
	return paths
}

func TestALostValueIsNoticed(t *testing.T) {
	const stored = `{"a": {"b": [1, {"c": "x"}]}, "empty": ""}`
	for got, want := range map[string]int{
		stored: 0,
		`{"a": {"b": [0, 1, {"c": "x", "d": 1}]}, "new": 1}`: 0,
		`{"a": {"b": [1, {"c": "y"}]}}`:                      1,
		`{"a": {"b": [1, {}]}}`:                              1,
		`{"a": {"b": [{"c": "x"}, 1]}}`:                      1,
		`{"a": {"b": [1, {"c": "x"}]}, "empty": "full"}`:     1,
		`{}`: 1,
	} {
		if paths := lost("", decode[any](t, []byte(stored)), decode[any](t, []byte(got))); len(paths) != want {
			t.Errorf("%s: lost %q, want %d", got, paths, want)
		}
	}
}
