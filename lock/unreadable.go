package lock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/shell"
	"github.com/hpcimage/packer-plugin-hpc/internal/stored"
)

var conflictMarker = regexp.MustCompile(`(?m)^(<{7}|={7}|>{7}|\|{7})`)

// unreadable says why a lock does not open. Its advice never costs the pins.
func unreadable(path string, text []byte, cause error) error {
	at, advice := -1, "Restore the lock from version control, or mend it: it alone holds the pins."
	var syntax *json.SyntaxError
	var kind *json.UnmarshalTypeError
	var file *fs.PathError
	switch marker := conflictMarker.FindIndex(text); {
	case errors.As(cause, &file):
		cause, advice = file.Err, "Make it a file that you can read."
	case marker != nil:
		at, cause = marker[0], errors.New("the lock has the markers of a merge conflict")
		advice = fmt.Sprintf("Restore the lock of one side whole, as with: %s\nThen `hpcimage lock STACK --check` names the recipes that have to be updated.",
			shell.Join("git", "checkout", "--ours", "--", path))
	case errors.Is(cause, stored.ErrNewer):
		advice = "Use a newer release."
	case text != nil && len(bytes.TrimSpace(text)) == 0:
		cause = errors.New("the lock is empty")
	case errors.As(cause, &syntax):
		at, cause = int(syntax.Offset)-1, syntax
	case errors.As(cause, &kind) && kind.Field != "":
		at, cause = int(kind.Offset)-1, fmt.Errorf("%s cannot be a JSON %s", kind.Field, kind.Value)
	}
	if at >= 0 && at < len(text) {
		path = fmt.Sprintf("%s:%d", path, 1+bytes.Count(text[:at], []byte("\n")))
	}
	return exit.With(exit.Usage, fmt.Errorf("%s: %w\n%s", path, cause, advice))
}
