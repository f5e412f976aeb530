package datasource

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
)

func TestDocumentedDefaults(t *testing.T) {
	d := componenttest.Documented(t, "hpc-matrix")
	componenttest.FreshUser(t)
	const stack = `os = "debian-13"
		variable "listed" { values = ["a", "b"] }
		variable "free" { default = "c" }`
	if err := os.WriteFile("stack.hcl", []byte(stack+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	m := new(Matrix)
	if err := m.Configure(componenttest.Block(t, m, `stack = "stack.hcl"`)...); err != nil {
		t.Fatal(err)
	}
	out, err := m.Execute()
	if err != nil {
		t.Fatal(err)
	}
	d.Want("axes", "every variable that lists its `values`", slices.Sorted(maps.Keys(out.GetAttr("cells").AsValueMap())), []string{"listed-a", "listed-b"})
}
