package cause

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualHasEveryCause(t *testing.T) {
	manual, err := os.ReadFile("../../docs/causes.md")
	if err != nil {
		t.Fatal(err)
	}
	for slug, c := range known {
		if row := "| `" + slug + "` | " + string(c.Fault); !strings.Contains(string(manual), row) {
			t.Errorf("docs/causes.md has no row that begins %q", row)
		}
	}
}
