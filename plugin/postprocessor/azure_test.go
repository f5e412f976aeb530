package postprocessor

import (
	"fmt"
	"strings"
	"testing"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	azurevms "github.com/hpcimage/packer-plugin-hpc/validate/azure"
)

func TestVersionIsTakenFromAzureARMsArtifact(t *testing.T) {
	const group = "/subscriptions/" + armtest.Subscription + "/resourceGroups/images/providers/Microsoft.Compute"
	const version = group + "/galleries/hpc/images/image/versions/1.0.0"
	input := &packersdk.MockArtifact{BuilderIdValue: azureARM, IdValue: group + "/images/managed", StringValue: "ManagedImageSharedImageGalleryId: " + version + "\n"}
	if vms, err := withVersion(&azurevms.Target{}, input); err != nil || vms.GalleryVersion != version {
		t.Errorf("got %+v, %v", vms, err)
	}

	sealed := candidatetest.New(t)
	sealed.Disk = candidate.Disk{}
	if err := sealed.Save(); err != nil {
		t.Fatal(err)
	}
	p := &Validate{ValidateConfig{Candidate: sealed.Dir}}
	input.StringValue = "OSType: Linux"
	for _, says := range []string{"an azure block", "no gallery version"} {
		if _, _, _, err := p.PostProcess(t.Context(), &packersdk.MockUi{}, input); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("want %q, got %v", says, err)
		}
		p.config.Azure = &azurevms.Target{}
	}
}
