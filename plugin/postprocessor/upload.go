//go:generate go tool packer-sdc mapstructure-to-hcl2 -type UploadConfig

package postprocessor

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
)

// UploadConfig holds the attributes of hpc-upload, which docs/azure.md explains.
type UploadConfig struct {
	common.PackerConfig `mapstructure:",squash"`
	azure.Upload        `mapstructure:",squash"`
}

// Upload is the post-processor hpc-upload.
type Upload struct{ config UploadConfig }

// ConfigSpec implements Packer's PostProcessor.
func (p *Upload) ConfigSpec() hcldec.ObjectSpec { return p.config.FlatMapstructure().HCL2Spec() }

// Configure implements Packer's PostProcessor.
func (p *Upload) Configure(raws ...any) error {
	p.config = UploadConfig{}
	if err := config.Decode(&p.config, &config.DecodeOpts{PluginType: "hpc-upload"}, raws...); err != nil {
		return err
	}
	packersdk.LogSecretFilter.Set(p.config.Secrets()...)
	return p.config.Check()
}

// PostProcess implements Packer's PostProcessor.
func (p *Upload) PostProcess(ctx context.Context, ui packersdk.Ui, input packersdk.Artifact) (packersdk.Artifact, bool, bool, error) {
	c, err := latest(input)
	if err != nil {
		return nil, true, true, err
	}
	if c, err = p.config.Run(ctx, c, p.config.PackerForce, ui.Say); err != nil {
		return nil, true, true, fmt.Errorf("%w\nThe candidate is kept in %s.", err, c.Dir)
	}
	output, err := artifact.New(c, "A candidate, not yet booted on Azure: "+c.Azure.Version, c.DiskPath())
	return output, true, true, err
}
