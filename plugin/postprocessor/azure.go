package postprocessor

import (
	"cmp"
	"errors"
	"regexp"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	azurevms "github.com/hpcimage/packer-plugin-hpc/validate/azure"
)

const azureARM = "Azure.ResourceManagement.VMImage"

// azure-arm's artifact may have its managed image as its id, and names the gallery version only in its description.
var galleryVersion = regexp.MustCompile(`(?i)/subscriptions/\S+/galleries/\S+/versions/[0-9.]+`)

// withVersion tells validation which gallery version azure-arm has made.
func withVersion(vms *azurevms.Target, input packersdk.Artifact) (*azurevms.Target, error) {
	if input.BuilderId() != azureARM {
		return vms, nil
	}
	if vms == nil {
		return nil, errors.New("an image from azure-arm can be booted only on Azure\nGive hpc-validate an azure block.")
	}
	named := *vms
	if named.GalleryVersion = cmp.Or(vms.GalleryVersion, galleryVersion.FindString(input.Id()+"\n"+input.String())); named.GalleryVersion == "" {
		return nil, errors.New("azure-arm has made no gallery version\nGive it a shared_image_gallery_destination.")
	}
	return &named, nil
}
