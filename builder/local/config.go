//go:generate go tool packer-sdc mapstructure-to-hcl2 -type Config

package local

import (
	"errors"
	"fmt"

	"github.com/hashicorp/packer-plugin-sdk/common"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/size"
	"github.com/hpcimage/packer-plugin-hpc/plugin/component"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// Config is the body of a source "hpc-local" block. docs/builder-local.md describes the attributes.
type Config struct {
	common.PackerConfig `mapstructure:",squash"`

	Stack           string            `mapstructure:"stack" required:"true"`
	StackVars       map[string]string `mapstructure:"stack_vars"`
	Mirror          map[string]string `mapstructure:"mirror"`
	OutputDirectory string            `mapstructure:"output_directory"`
	Format          string            `mapstructure:"format"`
	DiskSize        string            `mapstructure:"disk_size"`
	CacheDirectory  string            `mapstructure:"cache_directory"`
	NoCache         bool              `mapstructure:"no_cache"`

	SigningKey         string `mapstructure:"signing_key"`
	SigningKeyPassword string `mapstructure:"signing_key_password"`
	SigningCertificate string `mapstructure:"signing_certificate"`

	stack    *recipes.Stack
	plan     recipes.Plan
	diskSize int64
	cache    cache.Dir
	key      *signing.Key
}

// prepare fills in the defaults, and reports every mistake.
func (c *Config) prepare() (err error) {
	var stackErr, formatErr, sizeErr, cacheErr, keyErr error
	c.stack, c.plan, stackErr = component.LoadStack(c.Stack, c.StackVars, c.Mirror)
	if c.Format == "" {
		c.Format = diskfile.QCOW2
	}
	if c.Format != diskfile.QCOW2 && c.Format != diskfile.Raw {
		formatErr = fmt.Errorf("format is %q, and can be qcow2 or raw", c.Format)
	}
	if c.DiskSize != "" {
		if c.diskSize, sizeErr = size.Parse(c.DiskSize); sizeErr != nil {
			sizeErr = fmt.Errorf("disk_size: %w", sizeErr)
		}
	}
	c.cache, cacheErr = cache.Find(c.CacheDirectory)
	c.key, keyErr = component.LoadKey(c.SigningKey, c.SigningCertificate, c.SigningKeyPassword)
	if err := errors.Join(stackErr, formatErr, sizeErr, cacheErr, keyErr); err != nil {
		return err
	}
	c.OutputDirectory, err = component.OutputDirectory(c.OutputDirectory, c.plan)
	return err
}
