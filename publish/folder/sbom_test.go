package folder

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// besideSchema finds the files that CycloneDX's schema refers to in the library's own copy, not on the network.
type besideSchema string

func (dir besideSchema) Load(url string) (any, error) {
	name := strings.Replace(filepath.Base(url), "jsf-0.82.schema", "jsf-0.82.schemax", 1)
	return jsonschema.FileLoader{}.Load("file://" + filepath.Join(string(dir), "schema", name))
}

func validateSBOM(t *testing.T, data []byte) error {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go").Output()
	must(t, err)
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(besideSchema(bytes.TrimSpace(dir)))
	compiler.AssertFormat()
	schema, err := compiler.Compile("http://cyclonedx.org/schema/bom-1.6.schema.json")
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	must(t, err)
	return schema.Validate(document)
}

func TestSBOM(t *testing.T) {
	c := booted(t)
	m, err := c.Manifest()
	must(t, err)
	sum := strings.Repeat("ab", 32)
	m.Packages = []manifest.Package{
		{Name: "libstdc++6", Version: "1:14.2.0-19", Repository: "debian", SHA256: sum, Locked: true, Format: "deb"},
		{Name: "libc6:i386", Version: "2.41-12", Format: "deb"},
		{Name: "kmod", Version: "3:28-10.el9", Format: "rpm"},
		{Name: "ucx", Version: "1.20.1", Repository: "conda-forge", SHA256: sum, Locked: true, Format: "conda"},
		{Name: `a "tool"`, Version: "1"},
	}
	m.Stack.LockSHA256, m.Stack.Base = "the lock's digest", manifest.Base{Name: "base.qcow2", SHA256: "0123"}
	c.RawManifest, err = m.Encode()
	must(t, err)
	sbom, err := SBOM(c)
	must(t, err)
	must(t, validateSBOM(t, sbom))
	for _, want := range []string{
		c.Disk.SHA256, `"name": "test"`, m.Stack.LockSHA256, "base.qcow2 0123",
		"pkg:deb/debian/libstdc%2B%2B6@1:14.2.0-19?distro=debian-13", "pkg:deb/debian/libc6@2.41-12?arch=i386&",
		"/kmod@28-10.el9?distro=debian-13&epoch=3", "pkg:conda/ucx@1.20.1?channel=conda-forge", "pkg:generic/a%20%22tool%22@1",
	} {
		if !bytes.Contains(sbom, []byte(want)) {
			t.Errorf("no %s in:\n%s", want, sbom)
		}
	}
	if again, _ := SBOM(c); !bytes.Equal(again, sbom) {
		t.Error("a second SBOM of the same candidate differs")
	}
	if validateSBOM(t, bytes.ReplaceAll(sbom, []byte(sum), []byte("short"))) == nil {
		t.Error("the schema lets anything pass")
	}
}
