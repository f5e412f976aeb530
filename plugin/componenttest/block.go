// Package componenttest configures components as Packer does, and holds them to the defaults in the manual.
package componenttest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
)

// BuildName is the name of the build that Block speaks for.
const BuildName = "node"

// Block gives what Packer passes to Prepare or Configure for a block's body. The SDK treats that unlike a map:
// every attribute is there, as null if it is unset, and the component's config is zeroed first.
func Block(t testing.TB, component interface{ ConfigSpec() hcldec.ObjectSpec }, body string) []any {
	t.Helper()
	file, problems := hclsyntax.ParseConfig([]byte(body+"\n"), "block.pkr.hcl", hcl.InitialPos)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	value, problems := hcldec.Decode(file.Body, component.ConfigSpec(), nil)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return []any{map[string]string{"packer_build_name": BuildName, "packer_force": "false"}, value}
}

// FreshUser gives the test a new home, which is also its working folder, and unsets what outranks a default.
func FreshUser(t *testing.T) (home string) {
	home = t.TempDir()
	t.Chdir(home)
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"AZURE", "ACTIONS_", "HPCIMAGE_", "PACKER_", "XDG_"} {
			if strings.HasPrefix(name, prefix) {
				t.Setenv(name, "")
			}
		}
	}
	t.Setenv("HOME", home)
	return home
}

// WantCache checks cache_directory. prepare configures the component, and returns its cache.
func (d *Defaults) WantCache(home string, prepare func() string) {
	d.t.Helper()
	d.Want("cache_directory", "", prepare(), filepath.Join(home, ".cache/hpcimage"))
	d.t.Setenv("HPCIMAGE_CACHE", filepath.Join(home, "named"))
	d.Want("cache_directory", "", prepare(), filepath.Join(home, "named"))
	d.t.Setenv("HPCIMAGE_CACHE", "")
}

// Login has the attributes that log in to a stand-in. They name no subscription.
func Login(s *armtest.Server) string {
	return fmt.Sprintf("tenant_id = %q\nclient_id = %q\nclient_secret = %q\nresource_manager_url = %q\nauthority_url = %[4]q\npoll_interval = \"1ms\"\n",
		armtest.Tenant, armtest.ClientID, armtest.Secret, s.URL)
}

// Destination is the block for the definition "image", with no version.
const Destination = `shared_image_gallery_destination {
	subscription   = "` + armtest.Subscription + `"
	resource_group = "images"
	gallery_name   = "hpc"
	image_name     = "image"
}
`
