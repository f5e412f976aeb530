package builder

import (
	"os"
	"strings"
	"testing"
)

func TestPrepareReportsEveryMistake(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("s.hcl", []byte(`os = "debain-13"`), 0o644); err != nil {
		t.Fatal(err)
	}
	_, _, err := new(Local).Prepare(map[string]any{"stack": "s.hcl", "format": "vmdk", "disk_size": "30", "signing_key": "key.pem"})
	for _, want := range []string{"s.hcl:1", "qcow2 or raw", "disk_size", "signing_certificate"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in %v", want, err)
		}
	}
	const pasted = "-----BEGIN PRIVATE KEY-----\nsecret"
	_, _, err = new(Local).Prepare(map[string]any{"signing_key": pasted, "signing_certificate": "s.hcl"})
	if err == nil || strings.Contains(err.Error(), "secret") || !strings.Contains(err.Error(), "path of its file") {
		t.Errorf("a pasted key gives %v", err)
	}
}
