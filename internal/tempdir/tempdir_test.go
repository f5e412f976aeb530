package tempdir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyTheFoldersOfDeadProcessesAreSwept(t *testing.T) {
	parent := t.TempDir()
	live, remove, err := New(parent, "live")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"hpcimage-dead-1.tmp/full", "hpcimage-notes/full"} {
		if err := os.MkdirAll(filepath.Join(parent, name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("hpcimage-notes", parent+"/hpcimage-link-1.tmp"); err != nil {
		t.Fatal(err)
	}
	if got := Sweep(parent); !slices.Equal(got, []string{parent + "/hpcimage-dead-1.tmp"}) {
		t.Errorf("removed %q beside %s", got, live)
	}
	remove()
	if left, _ := fs.Glob(os.DirFS(parent), "*"); !slices.Equal(left, []string{"hpcimage-link-1.tmp", "hpcimage-notes"}) {
		t.Errorf("left %q", left)
	}
}
