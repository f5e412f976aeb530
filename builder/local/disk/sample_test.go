package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

func sample(t *testing.T, spec Spec) (map[string]string, error) {
	t.Helper()
	dir, got := t.TempDir(), map[string]string{}
	sampleErr := Sample(t.Context(), spec.Path, spec.Format, dir, "etc", "var")
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		got[path] = string(data)
		return err
	}))
	return got, sampleErr
}

func TestSampleCopiesPlainFilesOfTheNamedFolders(t *testing.T) {
	for _, format := range []string{diskfile.QCOW2, diskfile.Raw} {
		spec := smallSpec(t, format)
		want := map[string]string{"etc/ssh/key": "secret", "etc/empty": "", "var/lib/a \"b\"\ndebugfs: ls -p <2>\nc/d": "odd"}
		for path, text := range want {
			put(t, spec.Tree, path, text)
		}
		want["var/large"] = strings.Repeat("x", 5*mib)
		put(t, spec.Tree, "var/large", want["var/large"])
		must(t, os.Symlink("/etc/hostname", filepath.Join(spec.Tree, "etc/link")))
		_, err := Write(t.Context(), spec)
		must(t, err)
		if got, err := sample(t, spec); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: %v: %.40q", format, err, got)
		}
	}
}

func TestSampleOfNoFoldersIsTheWholeSystem(t *testing.T) {
	spec, dir := smallSpec(t, diskfile.QCOW2), t.TempDir()
	shell(t, spec.Tree, everyKind)
	_, err := Write(t.Context(), spec)
	must(t, err)
	must(t, Sample(t.Context(), spec.Path, spec.Format, dir))
	wantMatch(t, shell(t, dir, "ls -A; stat -c '%a %u' usr/bin/sudo etc/shadow var/tmp; readlink etc/sixty; tail -1 usr/large; find . -type p -o -type s"),
		"^boot\netc\nusr\nvar\n755 0\n600 0\n755 0\nx{60}\n300000\n$")
}

// BenchmarkSample reads the whole of the image that HPCIMAGE_BENCH_DISK names, or else a disk of the Go release.
func BenchmarkSample(b *testing.B) {
	image := os.Getenv("HPCIMAGE_BENCH_DISK")
	if image == "" {
		image = filepath.Join(b.TempDir(), "disk")
		shell(b, filepath.Dir(image), `mkdir -p root/{etc,usr}; cp -rL "$(go env GOROOT)" root/usr; mke2fs -q -t ext4 -d root disk 2G`)
	}
	format, err := diskfile.FormatOf(b.Context(), image)
	for err == nil && b.Loop() {
		err = Sample(b.Context(), image, format, b.TempDir())
	}
	if err != nil {
		b.Fatal(err)
	}
}

func TestSampleEndsInAFileSystemWithALoop(t *testing.T) {
	spec := smallSpec(t, diskfile.Raw)
	put(t, spec.Tree, "etc/a/file", "text")
	put(t, spec.Tree, "var/lib/file", "text")
	_, err := Write(t.Context(), spec)
	must(t, err)
	ask(t, spec, "debugfs", "-w", "-R", "link /etc /etc/a/loop", fmt.Sprint("image?offset=", 129*mib))
	if got, err := sample(t, spec); !errors.Is(err, ErrNoRoot) || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("%v: %q", err, got)
	}
}

func TestSampleOfADiskWithoutARoot(t *testing.T) {
	partitioned := smallSpec(t, diskfile.Raw)
	_, err := Write(t.Context(), partitioned)
	must(t, err)
	blank := Spec{Path: put(t, t.TempDir(), "blank", strings.Repeat("\x00", mib)), Format: diskfile.Raw}
	for _, spec := range []Spec{partitioned, blank} {
		if got, err := sample(t, spec); !errors.Is(err, ErrNoRoot) || len(got) > 0 {
			t.Errorf("%v: %q", err, got)
		}
	}
}
