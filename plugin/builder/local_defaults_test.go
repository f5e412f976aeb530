package builder

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/builder/local"
	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
)

func TestDocumentedDefaultsOfLocal(t *testing.T) {
	d, home := componenttest.Documented(t, "hpc-local"), componenttest.FreshUser(t)
	if err := os.WriteFile("site.hcl", []byte("os = \"debian-13\"\nvariable \"cell\" { default = \"a\" }\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	prepare := func(more string) *local.Build {
		b := new(Local)
		if _, _, err := b.Prepare(componenttest.Block(t, b, "stack = \"site.hcl\"\n"+more)...); err != nil {
			t.Fatal(err)
		}
		return b.build
	}
	c := prepare("")
	d.Want("output_directory", "`output/candidates/STACK`", c.OutputDirectory, filepath.Join(home, "output/candidates/site"))
	d.Want("output_directory", "", regexp.MustCompile(`/site-[0-9a-f]+$`).MatchString(prepare(`stack_vars = { cell = "b" }`).OutputDirectory), true)
	d.Want("format", "`qcow2`", c.Format, "qcow2")
	d.Want("no_cache", "`false`", c.NoCache, false)
	d.WantCache(home, func() string { return string(prepare("").Cache) })
	// These two are found during a build, which takes an empty value as the request to do so.
	d.Want("mirror", "the host's own", len(c.Mirror), 0)
	d.Want("disk_size", "the tree, with room to spare", c.DiskBytes, 0)
}
