package componenttest

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hcldec"
)

// row is a line of a table of attributes.
type row struct {
	page          string
	header, cells []string
}

func (r row) meaning() string { return r.cells[len(r.cells)-1] }

func (r row) describes(component string) bool {
	in := slices.Index(r.header, "In")
	return attribute.MatchString(r.cells[0]) && (in < 0 || strings.Contains(r.cells[in], stages[component]))
}

func listsAttributes(header []string) bool {
	return header[0] == "Attribute" || strings.HasSuffix(header[0], " {}`")
}

func rowsOf(t testing.TB, docs fs.FS, component string) (rows []row) {
	t.Helper()
	pages, _ := fs.Glob(docs, "*.md") // the pattern is sound
	for _, page := range pages {
		text, err := fs.ReadFile(docs, page)
		if err != nil {
			t.Fatal(err)
		}
		var section string
		var header []string
		fenced := false
		for line := range strings.Lines(string(text)) {
			line = strings.TrimSpace(line)
			if strings.HasPrefix(line, "```") {
				fenced = !fenced
			}
			cells := strings.Split(strings.Trim(line, "|"), "|")
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			switch r := (row{page, header, cells}); {
			case fenced || !strings.HasPrefix(line, "|"):
				if header = nil; !fenced && strings.HasPrefix(line, "#") {
					section = page + ": " + strings.TrimLeft(line, "# ")
				}
			case header == nil:
				if header = cells; listsAttributes(header) && owners[section] == nil {
					t.Errorf("%s has a table of attributes: name its components in owners, and test its defaults", section)
				}
			case listsAttributes(header) && slices.Contains(owners[section], component) && r.describes(component):
				rows = append(rows, r)
			}
		}
	}
	return rows
}

var quotedName = regexp.MustCompile("`([a-z_]+)( \\{\\})?`")

// WantAttributes fails unless the manual's tables name all the attributes in a component's spec, and no others.
func WantAttributes(t testing.TB, component string, spec hcldec.ObjectSpec) {
	t.Helper()
	wantAttributesIn(t, manual, component, spec)
}

func wantAttributesIn(t testing.TB, docs fs.FS, component string, spec hcldec.ObjectSpec) {
	t.Helper()
	documented := map[string]bool{}
	for _, r := range rowsOf(t, docs, component) {
		// A component that is not for one cloud alone has a block for the attributes on that cloud's page.
		prefix := ""
		if cloud := strings.TrimSuffix(r.page, ".md"); isBlock(spec[cloud]) {
			prefix, documented[cloud] = cloud+".", true
		}
		for _, name := range quotedName.FindAllStringSubmatch(r.cells[0], -1) {
			documented[prefix+name[1]] = true
			// The row of a small block names its members.
			for _, member := range quotedName.FindAllStringSubmatch(r.meaning(), -1) {
				if name[2] != "" {
					documented[prefix+name[1]+"."+member[1]] = true
				}
			}
		}
	}
	for _, name := range namesIn(spec) {
		if !documented[name] {
			t.Errorf("no table in the manual has %s's %s", component, name)
		}
		delete(documented, name)
	}
	for _, name := range slices.Sorted(maps.Keys(documented)) {
		t.Errorf("the manual gives %s the attribute %s, which it does not take", component, name)
	}
}

func isBlock(spec hcldec.Spec) bool {
	_, is := spec.(*hcldec.BlockSpec)
	return is
}

// namesIn leaves out the attributes that Packer itself sets.
func namesIn(spec hcldec.Spec) (names []string) {
	var object hcldec.ObjectSpec
	// Packer's RPC turns the value into a pointer.
	switch spec := spec.(type) {
	case hcldec.ObjectSpec:
		object = spec
	case *hcldec.ObjectSpec:
		object = *spec
	case *hcldec.BlockSpec:
		return namesIn(spec.Nested)
	case *hcldec.BlockListSpec:
		return namesIn(spec.Nested)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if !strings.HasPrefix(name, "packer_") {
			names = append(names, name)
			for _, member := range namesIn(object[name]) {
				names = append(names, name+"."+member)
			}
		}
	}
	return names
}
