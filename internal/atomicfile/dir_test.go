package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestReplacingKeepsOnlyTheFilesOfOthers(t *testing.T) {
	for name, exchange := range map[string]func(a, b string) error{"at once": exchange, "in steps": func(_, _ string) error { return errors.ErrUnsupported }} {
		parent := t.TempDir()
		d := Dir{Path: parent + "/to", Stage: parent + "/.new", Ours: func(string) []string { return []string{"old"} }}
		err := errors.Join(os.MkdirAll(d.Path+"/theirs/deep", 0o755), d.Begin())
		for _, file := range []string{"to/old", "to/new", ".new/new"} {
			err = errors.Join(err, os.WriteFile(filepath.Join(parent, file), []byte(file), 0o644))
		}
		err = errors.Join(err, d.commit(exchange))
		got, _ := fs.Glob(os.DirFS(parent), "*/*")
		theirs, _ := os.ReadFile(d.Path + "/new.kept")
		if err != nil || !slices.Equal(got, []string{"to/new", "to/new.kept", "to/theirs"}) || string(theirs) != "to/new" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}
