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
	pages, _ := fs.Glob(docs, "*.md") // the pattern is sound
	for _, page := range pages {
		text, err := fs.ReadFile(docs, page)
		if err != nil {
			t.Fatal(err)
		}
		d.read(page, string(text))
	}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(d.untested)) {
			t.Errorf("the default of %s's %s has no case: %s", component, name, d.says[name])
		}
	})
	return d
}

func (d *Defaults) read(page, text string) {
	var section string
	var header []string
	fenced := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
		}
		cells := strings.Split(strings.Trim(line, "|"), "|")
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		switch {
		case fenced || !strings.HasPrefix(line, "|"):
			if header = nil; !fenced && strings.HasPrefix(line, "#") {
				section = page + ": " + strings.TrimLeft(line, "# ")
			}
		case header == nil:
			if header = cells; listsAttributes(header) && owners[section] == nil {
				d.t.Errorf("%s has a table of attributes: name its components in owners, and test its defaults", section)
			}
		case listsAttributes(header) && slices.Contains(owners[section], d.component):
			d.row(header, cells)
		}
	}
}

func listsAttributes(header []string) bool {
	return header[0] == "Attribute" || strings.HasSuffix(header[0], " {}`")
}

func (d *Defaults) row(header, cells []string) {
	name := attribute.FindStringSubmatch(cells[0])
	if in := slices.Index(header, "In"); name == nil || in >= 0 && !strings.Contains(cells[in], stages[d.component]) {
		return
	}
	says := cells[len(cells)-1]
	given := defaultInProse.MatchString(says)
	if column := slices.Index(header, "Default"); column >= 0 {
		says, given = cells[column], cells[column] != "" && cells[column] != "required"
	}
	if d.says[name[1]] = says; given {
		d.untested[name[1]] = true
	}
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
