package local

import (
	"errors"
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/builder"
	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/size"
	"github.com/hpcimage/packer-plugin-hpc/provisioners"
)

// Config is the body of a source "hpc-local" block. docs/builder-local.md describes the attributes.
type Config struct {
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
}

// New fills in the defaults, and reports every mistake. With an error, the build is good only for its plan's warnings.
func New(config Config) (b *Build, err error) {
	b = &Build{Config: config}
	var stackErr, formatErr, sizeErr, cacheErr, keyErr error
	b.stack, b.Plan, stackErr = provisioners.LoadStack(b.Stack, b.StackVars, b.Mirror)
	if b.Format == "" {
		b.Format = diskfile.QCOW2
	}
	if b.Format != diskfile.QCOW2 && b.Format != diskfile.Raw {
		formatErr = fmt.Errorf("format is %q, and can be qcow2 or raw", b.Format)
	}
	if b.DiskSize != "" {
		if b.DiskBytes, sizeErr = size.Parse(b.DiskSize); sizeErr != nil {
			sizeErr = fmt.Errorf("disk_size: %w", sizeErr)
		}
	}
	b.Cache, cacheErr = cache.Find(b.CacheDirectory)
	b.key, keyErr = provisioners.LoadKey(b.SigningKey, b.SigningCertificate, b.SigningKeyPassword)
	if err := errors.Join(stackErr, formatErr, sizeErr, cacheErr, keyErr); err != nil {
		return b, err
	}
	b.OutputDirectory, err = builder.OutputDirectory(b.OutputDirectory, b.Plan)
	return b, err
}
