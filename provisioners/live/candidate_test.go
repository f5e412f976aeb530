package live

import (
	"os"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

func TestASealedCandidateAdoptsTheBuildersDiskAndNoOther(t *testing.T) {
	repotest.Need(t, "qemu-img")
	t.Chdir(t.TempDir())
	for name, size := range map[string]int{"vars.fd": 512, "disk": 4096, "other": 2048} {
		if err := os.WriteFile(name, make([]byte, size), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	adopt := func(want string, files ...string) candidate.Candidate {
		t.Helper()
		c, err := Adopt(t.Context(), "out", Artifact{Files: files})
		if (err != nil) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with %v: %v, want %q", files, err, want)
		}
		return c
	}
	adopt("End the provisioners with hpc-seal", "disk")
	sealed := candidate.Candidate{Schema: candidate.Schema, BuildID: "id", RawManifest: []byte(`{"schema":1}`)}
	leave := func(dir string, force bool) error { return Leave(t.Context(), sealed, dir, force, func(string) {}) }
	if err := leave("out", false); err != nil {
		t.Fatal(err)
	}
	adopt("neither a disk nor an Azure image", "ami-123")
	if err := os.WriteFile("out/image.raw", []byte("the user's"), 0o644); err != nil {
		t.Fatal(err)
	}
	adopt("which no build wrote", "disk")
	if err := os.Rename("out/image.raw", "out/notes"); err != nil {
		t.Fatal(err)
	}
	c := adopt("", "vars.fd", "disk")
	if info, err := os.Stat(c.DiskPath()); err != nil || info.Size() != 4096 || adopt("", "disk").Disk != c.Disk {
		t.Errorf("%+v: %v", c.Disk, err)
	}
	adopt("another disk", "other")
	if leave("out", false) == nil || leave(".", true) == nil || leave("out", true) != nil {
		t.Error("a candidate is replaced with -force, and nothing else ever is")
	}
	if _, err := os.Stat("out/notes"); err != nil {
		t.Error(err)
	}
}
