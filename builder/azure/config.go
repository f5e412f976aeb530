//go:generate go tool packer-sdc mapstructure-to-hcl2 -type Config

package azure

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/plugin/component"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// Config is the body of a source "hpc-azure" block. docs/azure.md describes the attributes.
type Config struct {
	common.PackerConfig `mapstructure:",squash"`
	azure.Settings      `mapstructure:",squash"`
	azure.Workspace     `mapstructure:",squash"`
	azure.Network       `mapstructure:",squash"`
	azure.Destination   `mapstructure:",squash"`

	Stack           string            `mapstructure:"stack" required:"true"`
	StackVars       map[string]string `mapstructure:"stack_vars"`
	Mirror          map[string]string `mapstructure:"mirror"`
	OutputDirectory string            `mapstructure:"output_directory"`
	CacheDirectory  string            `mapstructure:"cache_directory"`

	ImagePublisher string             `mapstructure:"image_publisher"`
	ImageOffer     string             `mapstructure:"image_offer"`
	ImageSKU       string             `mapstructure:"image_sku"`
	ImageVersion   string             `mapstructure:"image_version"`
	BaseGallery    azure.GalleryImage `mapstructure:"shared_image_gallery"`

	Location           string        `mapstructure:"location"`
	VMSize             string        `mapstructure:"vm_size"`
	Spot               *azure.Spot   `mapstructure:"spot"`
	OSDiskSizeGB       int           `mapstructure:"os_disk_size_gb"`
	DiskControllerType string        `mapstructure:"disk_controller_type"`
	BootTimeout        time.Duration `mapstructure:"boot_timeout"`
	BuildTimeout       time.Duration `mapstructure:"build_timeout"`

	SigningKey         string `mapstructure:"signing_key"`
	SigningKeyPassword string `mapstructure:"signing_key_password"`
	SigningCertificate string `mapstructure:"signing_certificate"`

	stack *recipes.Stack
	plan  recipes.Plan
	cache cache.Dir
	key   *signing.Key
}

// prepare fills in the defaults, and reports every mistake. It calls nobody.
func (c *Config) prepare() (err error) {
	packersdk.LogSecretFilter.Set(c.Secrets()...)
	var stackErr, cacheErr, keyErr error
	c.stack, c.plan, stackErr = component.LoadStack(c.Stack, c.StackVars, c.Mirror)
	c.cache, cacheErr = cache.Find(c.CacheDirectory)
	c.key, keyErr = component.LoadKey(c.SigningKey, c.SigningCertificate, c.SigningKeyPassword)
	c.VMSize = cmp.Or(c.VMSize, "Standard_D8s_v5")
	c.BootTimeout, c.BuildTimeout = cmp.Or(c.BootTimeout, 15*time.Minute), cmp.Or(c.BuildTimeout, 4*time.Hour)
	var rangeErr error
	if c.BootTimeout < 0 || c.BuildTimeout < 0 || c.OSDiskSizeGB < 0 || c.OSDiskSizeGB > 2040 {
		rangeErr = errors.New("time limits cannot be negative, and os_disk_size_gb can be up to 2040")
	}
	if err := errors.Join(stackErr, cacheErr, rangeErr, c.checkBase(), keyErr, c.Settings.Check(), c.Workspace.Check(),
		c.Network.Check(), c.Destination.Check(), azure.CheckController(c.DiskControllerType)); err != nil {
		return err
	}
	c.OutputDirectory, err = component.OutputDirectory(c.OutputDirectory, c.plan)
	return err
}

func (c *Config) checkBase() error {
	for _, version := range []*string{&c.ImageVersion, &c.BaseGallery.ImageVersion} {
		if strings.EqualFold(*version, "latest") {
			*version = ""
		}
	}
	switch fromGallery := c.BaseGallery != (azure.GalleryImage{}); {
	case fromGallery && c.ImagePublisher+c.ImageOffer+c.ImageSKU+c.ImageVersion != "":
		return errors.New("shared_image_gallery and image_publisher are two base images: keep one")
	case fromGallery:
		return c.BaseGallery.Check()
	case c.ImagePublisher == "" || c.ImageOffer == "" || c.ImageSKU == "":
		return errors.New("a base image is required: image_publisher, image_offer and image_sku, or shared_image_gallery")
	}
	return nil
}
