package diskfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCopyKeepsBytesAndHoles(t *testing.T) {
	const mib = 1 << 20
	dir := t.TempDir()
	data := make([]byte, 8*mib+5)
	copy(data[3*mib:], "data")
	from, to := filepath.Join(dir, "from"), filepath.Join(dir, "to")
	must(t, os.WriteFile(from, data, 0o644))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Copy(cancelled, from, to); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled copy gave %v", err)
	}
	sum, err := Copy(t.Context(), from, to)
	must(t, err)
	got, err := os.ReadFile(to)
	must(t, err)
	if !bytes.Equal(got, data) || sum != fmt.Sprintf("%x", sha256.Sum256(data)) {
		t.Error("the copy or its digest differs")
	}
	var stat unix.Stat_t
	must(t, unix.Stat(to, &stat))
	if stat.Blocks*512 > mib {
		t.Errorf("the copy takes %d blocks", stat.Blocks)
	}
}
