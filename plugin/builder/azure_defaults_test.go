package builder

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
)

func TestDocumentedDefaultsOfAzure(t *testing.T) {
	d, home := componenttest.Documented(t, "hpc-azure"), componenttest.FreshUser(t)
	s, w := start(t)
	prepare := func(more string) *Azure {
		b := new(Azure)
		required := fmt.Sprintf("stack = %q\nimage_publisher = \"p\"\nimage_offer = \"o\"\nimage_sku = \"s\"\n", filepath.Join(w.Dir, "stack.hcl"))
		_, _, err := b.Prepare(componenttest.Block(t, b, required+componenttest.Destination+more)...)
		must(t, err)
		scripted{dir: w.Dir}.standIn(b)
		return b
	}
	run := func(more string) error {
		must(t, os.RemoveAll("output"))
		_, err := prepare(componenttest.Login(s)+more).Run(t.Context(), silent{}, &packersdk.MockHook{})
		return err
	}
	const from = "allowed_inbound_ip_addresses = [\"127.0.0.1\"]\n"
	c := prepare(from).build
	d.WantSettings(home, c.Settings)
	d.Want("boot_timeout", "`15m` and `4h`", []time.Duration{c.BootTimeout, c.BuildTimeout}, []time.Duration{15 * time.Minute, 4 * time.Hour})
	d.Want("stack", "As in `hpc-local`", []string{c.OutputDirectory, string(c.Cache)},
		[]string{filepath.Join(home, "output/candidates", filepath.Base(w.Dir)), filepath.Join(home, ".cache/hpcimage")})

	must(t, run(from+fmt.Sprintf("ssh_port = %d", s.Port)))
	vm := s.History().VMs[0]
	d.Want("vm_size", "`Standard_D8s_v5`", vm.Text("properties.hardwareProfile.vmSize"), "Standard_D8s_v5")
	d.Want("image_publisher", "the newest", vm.Text("properties.storageProfile.imageReference.version"), "1.10.0")
	d.Want("os_disk_size_gb", "the base image's", vm.Get("properties.storageProfile.osDisk.diskSizeGB"), nil)
	d.WantSubscription(s)
	d.WantOwnGroup(s)
	d.WantVersion(s)
	d.WantNetwork(s, run)
}
