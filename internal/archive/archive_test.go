package archive

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

func unpack(t *testing.T, data []byte, strip int) ([]string, error) {
	file := filepath.Join(t.TempDir(), "archive")
	if err := os.WriteFile(file, data, 0o644); err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	err := Unpack(&out, file, strip)
	// What was written before an error has been unpacked too.
	return repotest.Contained(t, out.Bytes()), err
}

func TestEveryPackingIsReadAndStripped(t *testing.T) {
	plain := repotest.RawTar("./top/", "./top/bin/a=text", "top/lib -> /usr/lib", "top/b => top/bin/a", "beside=dropped")
	for _, packer := range []string{"cat", "gzip", "bzip2", "xz", "zstd"} {
		t.Run(packer, func(t *testing.T) {
			repotest.Need(t, packer)
			cmd := exec.Command(packer)
			cmd.Stdin = bytes.NewReader(plain)
			packed, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			if got, err := unpack(t, packed, 1); err != nil || !slices.Equal(got, []string{"bin/a=text", "lib -> /usr/lib", "b => bin/a"}) {
				t.Errorf("got %q, %v", got, err)
			}
			if _, err := unpack(t, packed[:min(100, len(packed)/2)], 1); err == nil {
				t.Error("a truncated archive was taken")
			}
		})
	}
}

var escapes = []string{
	"../x=1", "/etc/x=1", "top/../../x=1", "top/device!",
	"top/l -> /etc|top/l/x=1", "top/l -> ..|top/./l//deep/x=1", "top/l -> /etc/passwd|top/l=1", "top/l -> /etc|other/l/x=1",
	"top/h => /etc/shadow", "top/h => ../x", "top/l -> /etc|top/h => top/l/shadow", "top/l -> /etc|top/h => top/l|top/h/x=1",
}

func TestNothingIsWrittenOutsideTheFolder(t *testing.T) {
	for _, entries := range escapes {
		if _, err := unpack(t, repotest.RawTar(strings.Split(entries, "|")...), 1); err == nil || !strings.Contains(err.Error(), "leads out") {
			t.Errorf("%s: %v", entries, err)
		}
	}
}

func TestAnArchivePastALimitIsRefusedEvenInWhatIsStrippedAway(t *testing.T) {
	defer func(limit int) { maxEntries = limit }(maxEntries)
	maxEntries = 2
	var huge bytes.Buffer
	if err := tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "beside", Size: maxBytes + 1}); err != nil {
		t.Fatal(err)
	}
	for name, data := range map[string][]byte{"entries": repotest.RawTar("a=1", "b=1", "top/c=1"), "bytes": huge.Bytes()} {
		if _, err := unpack(t, data, 1); err == nil || !strings.Contains(err.Error(), "past the limit") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := unpack(t, repotest.RawTar("a=1", "top/c=1"), 1); err != nil {
		t.Error(err)
	}
}

func TestTooDeepAStripIsAnError(t *testing.T) {
	if _, err := unpack(t, repotest.RawTar("top/a=1"), 2); err == nil || !strings.Contains(err.Error(), "strip = 2") {
		t.Error(err)
	}
}

func FuzzEntries(f *testing.F) {
	for _, entries := range escapes {
		f.Add(entries, uint8(1))
	}
	f.Fuzz(func(t *testing.T, entries string, strip uint8) {
		_, _ = unpack(t, repotest.RawTar(strings.Split(entries, "|")...), int(strip%3))
	})
}

func FuzzBytes(f *testing.F) {
	f.Add(repotest.RawTar("a=1", "l -> a", "h => a"))
	f.Add([]byte("BZh9"))
	f.Add([]byte("\x1f\x8b\x08"))
	f.Fuzz(func(t *testing.T, data []byte) { _, _ = unpack(t, data, 0) })
}
