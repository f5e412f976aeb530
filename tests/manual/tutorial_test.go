//go:build tutorial

package manual

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// step matches an sh block, the exit status after "sh" if it is not 0, and the text block that follows it at once.
var step = regexp.MustCompile("(?s)```sh(?: exit=(\\d))?\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// TestTutorial types the page's commands, in their order and in the checkout's root.
func TestTutorial(t *testing.T) {
	page := read(t, root+"/docs/tutorial.md")
	steps := step.FindAllStringSubmatch(page, -1)
	if len(steps) == 0 || len(steps) != strings.Count(page, "```sh") {
		t.Fatalf("%d of the page's %d sh blocks can be read", len(steps), strings.Count(page, "```sh"))
	}
	shown := 0
	for _, s := range steps {
		shown += min(len(s[3]), 1)
	}
	if shown != strings.Count(page, "```text") {
		t.Fatal("a text block does not follow an sh block at once, so nothing would check it")
	}

	must(t, os.RemoveAll(root+"/output/tutorial"))
	before := changes(t)
	exports := filepath.Join(t.TempDir(), "exports")
	must(t, os.WriteFile(exports, nil, 0o600))
	for _, s := range steps {
		status, script, lines := cmp.Or(s[1], "0"), s[2], s[3]
		t.Logf("$ %s", script)
		// Each block gets what the earlier ones have exported, and none of the arguments of the make that runs this test.
		cmd := exec.Command("sh", "-ec", `unset MAKEFLAGS MAKELEVEL; . "$0"; trap 'export -p >"$0"' EXIT`+"\n"+script, exports)
		var out bytes.Buffer
		cmd.Dir, cmd.Stdout = root, io.MultiWriter(&out, os.Stdout)
		cmd.Stderr, cmd.Env = cmd.Stdout, append(os.Environ(), "CHECKPOINT_DISABLE=1")
		if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
			must(t, err)
		}
		if got := strconv.Itoa(cmd.ProcessState.ExitCode()); got != status {
			t.Fatalf("the exit status is %s, and the page says %s", got, status)
		}
		for line := range strings.Lines(lines) {
			// The page writes … for what it leaves out of a line.
			line = strings.TrimSpace(line)
			if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")).Match(out.Bytes()) {
				t.Errorf("the page shows %q, which was not printed", line)
			}
		}
	}
	if after := changes(t); after != before {
		t.Errorf("the tutorial has changed the checkout:\n%s", after)
	}
}

// changes is all that differs from the last commit, apart from ignored files.
func changes(t *testing.T) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "git status --porcelain; git diff HEAD")
	cmd.Dir = root
	out, err := cmd.Output()
	must(t, err)
	return string(out)
}
