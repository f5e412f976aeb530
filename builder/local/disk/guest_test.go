package disk

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

func TestFormatOfRefusesAnImageThatIsNotWhole(t *testing.T) {
	dir := filepath.Join(t.TempDir(), awkward)
	base := put(t, dir, "base", strings.Repeat("x", mib))
	here := Spec{Path: base}
	must(t, Overlay(t.Context(), base, diskfile.Raw, filepath.Join(dir, "overlay"), 2*mib))
	ask(t, here, "qemu-img", "convert", "-O", diskfile.QCOW2, "./overlay", "whole")
	ask(t, here, "qemu-img", "create", "-f", diskfile.QCOW2, "-o", "data_file=data", "split", "1M")
	ask(t, here, "qemu-img", "create", "-f", "vmdk", "other", "1M")
	for name, want := range map[string]string{"base": diskfile.Raw, "whole": diskfile.QCOW2, "overlay": "", "split": "", "other": "", "absent": ""} {
		if got, err := diskfile.FormatOf(t.Context(), filepath.Join(dir, name)); got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestWriteFAT(t *testing.T) {
	here := Spec{Path: filepath.Join(t.TempDir(), "seed")}
	must(t, WriteFAT(t.Context(), here.Path, "CIDATA", map[string][]byte{"network-config": []byte("text")}))
	wantMatch(t, ask(t, here, "mdir", "-i", "seed"), "is CIDATA")
	wantMatch(t, ask(t, here, "mtype", "-i", "seed", "::/network-config"), "^text$")
	wantMatch(t, ask(t, here, "ls", "-A"), "^seed\n$")
}
