package componenttest

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// owners has the components of each table of attributes, by its page and heading.
var owners = map[string][]string{
	"builder-local.md: Attributes":       {"hpc-local"},
	"provisioners.md: hpc-stack":         {"hpc-stack"},
	"provisioners.md: hpc-seal":          {"hpc-seal"},
	"matrix.md: hpc-matrix":              {"hpc-matrix"},
	"validate.md: Settings":              {"hpc-validate"},
	"publish.md: Publishing to a folder": {"hpc-publish"},
	"azure.md: Logins":                   {"hpc-azure", "hpc-upload", "hpc-validate", "hpc-publish"},
	"azure.md: Shared attributes":        {"hpc-azure", "hpc-upload", "hpc-validate"},
	"azure.md: hpc-azure":                {"hpc-azure"},
	"azure.md: hpc-validate":             {"hpc-validate"},
	"azure.md: hpc-publish":              {"hpc-publish"},
}

// stages are what a table's column "In" calls the components.
var stages = map[string]string{"hpc-azure": "build", "hpc-upload": "upload", "hpc-validate": "validate"}

var (
	attribute = regexp.MustCompile("`([a-z_]+)")
	// A table without a column of defaults starts a meaning with the value, or uses one of these words.
	defaultInProse = regexp.MustCompile("^[0-9]|^`[^`]+`(\\.| and |, or )|^As in|(?i:default|otherwise|unless|without a)")
)

// manual is found before a test leaves its package's folder.
var manual = func() fs.FS {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return os.DirFS(filepath.Join(dir, "docs"))
}()

// Defaults is what the manual says of one component's attributes. A row goes by the first attribute in it.
type Defaults struct {
	t         testing.TB
	component string
	says      map[string]string
	untested  map[string]bool
}

// Documented reads the manual. The test fails at its end unless Want was called for each row that gives a default.
func Documented(t testing.TB, component string) *Defaults {
	t.Helper()
	return documentedIn(t, manual, component)
}

func documentedIn(t testing.TB, docs fs.FS, component string) *Defaults {
	t.Helper()
	d := &Defaults{t, component, map[string]string{}, map[string]bool{}}
	for _, r := range rowsOf(t, docs, component) {
		name, says := attribute.FindStringSubmatch(r.cells[0])[1], r.meaning()
		given := defaultInProse.MatchString(says)
		if column := slices.Index(r.header, "Default"); column >= 0 {
			says = r.cells[column]
			given = says != "" && says != "required"
		}
		if d.says[name] = says; given {
			d.untested[name] = true
		}
	}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(d.untested)) {
			t.Errorf("the default of %s's %s has no case: %s", component, name, d.says[name])
		}
	})
	return d
}

// Want is a case: the manual says this of the attribute's default, and so what the component took must print as want.
func (d *Defaults) Want(name, says string, got, want any) {
	d.t.Helper()
	delete(d.untested, name)
	if text, has := d.says[name]; !has || !strings.Contains(text, says) {
		d.t.Errorf("the manual does not say %q of %s's %s, but %q", says, d.component, name, text)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Errorf("%s's %s is %v by default, want %v", d.component, name, got, want)
	}
}
