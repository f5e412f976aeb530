package lock

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestWritingKeepsFieldsOfALaterRelease(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stack.lock.json")
	if err := os.WriteFile(path, []byte(`{"schema":1,"later":1,"variants":[{"kernel":"6.1","later":2}]}`), 0o644); err != nil {
		t.Fatal(err)
	}
	l, err := Read(path)
	l.put(Variant{Kernel: "6.2", Vars: map[string]string{"gpu": "h100"}})
	err = errors.Join(err, l.Write(path))
	if data, _ := os.ReadFile(path); err != nil || bytes.Count(data, []byte(`"later"`)) != 2 {
		t.Errorf("%v\n%s", err, data)
	}
}
