package componenttest

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2/hcldec"
)

func TestTablesThatDifferFromTheSpecFail(t *testing.T) {
	spec := hcldec.ObjectSpec{
		"packer_force": &hcldec.AttrSpec{},
		"keep":         &hcldec.AttrSpec{},
		"azure": &hcldec.BlockSpec{Nested: hcldec.ObjectSpec{
			"spot": &hcldec.BlockSpec{Nested: hcldec.ObjectSpec{"max_price": &hcldec.AttrSpec{}}},
		}},
	}
	const table, keep, spot = "\n| Attribute | Meaning |\n|---|---|\n", "| `keep` | How many. |\n", "| `spot {}` | It takes `max_price`. |\n"
	for _, c := range []struct{ folder, azure, want string }{
		{keep, spot, ""},
		{"", spot, "has hpc-publish's keep"},
		{"| `keep`, `more` | How many. |\n", spot, "attribute more"},
		{keep, spot + keep, "attribute azure.keep"},
		{keep, "| `spot {}` | Cheap. |\n", "has hpc-publish's azure.spot.max_price"},
		{keep, "| `spot {}` | `max_price`, `zone` |\n", "attribute azure.spot.zone"},
	} {
		r := &recorder{TB: t}
		wantAttributesIn(r, fstest.MapFS{
			"publish.md": {Data: []byte("# Publishing to a folder\n" + table + c.folder)},
			"azure.md":   {Data: []byte("## hpc-publish\n" + table + c.azure)},
		}, "hpc-publish", spec)
		if !strings.Contains(r.failures, c.want) || c.want == "" && r.failures != "" {
			t.Errorf("want %q, got %q", c.want, r.failures)
		}
	}
}
