//go:build azure && subscription

package azure

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	azuregallery "github.com/hpcimage/packer-plugin-hpc/publish/azure"
)

var (
	gallery = flag.String("gallery", "", "the image definition, as GROUP/GALLERY/IMAGE")
	sshFrom = flag.String("ssh-from", "", "this host's public address")
	gpuSize = flag.String("gpu-vm-size", "", "a GPU size to validate on")
)

// TestSubscription spends money, and leaves two versions in the definition.
func TestSubscription(t *testing.T) {
	if *gallery == "" || *sshFrom == "" || os.Getenv("AZURE_SUBSCRIPTION_ID") == "" {
		t.Fatal("this needs AZURE_SUBSCRIPTION_ID, AZURE_GALLERY and AZURE_SSH_FROM: see docs/azure.md")
	}
	sh := shell{t, []string{"HPCIMAGE_AZURE_STATE_DIRECTORY=" + t.TempDir()}}
	vars := []string{"gallery=" + *gallery, fmt.Sprintf("ssh_from=[%q]", *sshFrom), "output=" + t.TempDir()}
	if *gpuSize == "" {
		vars = append(vars, "require=booted", "stack="+ownStack(t))
	} else {
		vars = append(vars, fmt.Sprintf("gpu_vm_sizes=[%q]", *gpuSize))
	}
	var first []azuregallery.Version
	for _, route := range []string{"vm", "disk"} {
		sh.want(0, "is latest", "packer", packerBuild("templates/azure", append(vars, "route="+route)...)...)
		if first == nil {
			must(t, json.Unmarshal([]byte(sh.want(0, "", hpcimage, "rollback", "--azure", *gallery, "--list", "--json")), &first))
		}
	}
	latest := first[slices.IndexFunc(first, func(v azuregallery.Version) bool { return v.Latest })].Version
	sh.want(0, latest+" is latest", hpcimage, "rollback", "--azure", *gallery, "--to", latest)
	sh.want(0, "There is nothing to remove", hpcimage, "sweep", "--azure", "--abandoned")
}
