//go:generate go tool packer-sdc mapstructure-to-hcl2 -type PublishConfig

package postprocessor

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

// PublishConfig holds the attributes of hpc-publish, which docs/publish.md explains.
type PublishConfig struct {
	common.PackerConfig `mapstructure:",squash"`

	OutputDirectory string   `mapstructure:"output_directory"`
	Require         string   `mapstructure:"require"`
	Targets         []string `mapstructure:"targets"`
	Keep            *int     `mapstructure:"keep"`

	Azure *publish.Gallery `mapstructure:"azure"`
}

// Publish is the post-processor hpc-publish.
type Publish struct{ config PublishConfig }

// ConfigSpec implements Packer's PostProcessor.
func (p *Publish) ConfigSpec() hcldec.ObjectSpec { return p.config.FlatMapstructure().HCL2Spec() }

// Configure implements Packer's PostProcessor. It looks at the folder, so that a wrong one does not cost a build.
func (p *Publish) Configure(raws ...any) error {
	p.config = PublishConfig{}
	if err := config.Decode(&p.config, &config.DecodeOpts{PluginType: "hpc-publish"}, raws...); err != nil {
		return err
	}
	// Decode zeroes its target when the template is HCL2, so defaults have to come after it.
	p.config.Require, p.config.Keep = cmp.Or(p.config.Require, string(publish.DefaultLevel)), cmp.Or(p.config.Keep, new(publish.DefaultKeep))
	_, err := report.ParseLevel(p.config.Require)
	if *p.config.Keep < 0 {
		err = errors.Join(err, errors.New("keep cannot be negative"))
	}
	switch folder, gallery := p.config.OutputDirectory != "", p.config.Azure != nil; {
	case folder && gallery:
		return errors.Join(err, errors.New("output_directory and azure are two destinations: give each an hpc-publish of its own"))
	case gallery:
		packersdk.LogSecretFilter.Set(p.config.Azure.Secrets()...)
		return errors.Join(err, p.config.Azure.Check())
	case !folder:
		return errors.Join(err, errors.New("output_directory is required, or else an azure block"))
	}
	return errors.Join(err, publish.Folder(p.config.OutputDirectory).Check())
}

// PostProcess implements Packer's PostProcessor.
func (p *Publish) PostProcess(ctx context.Context, ui packersdk.Ui, input packersdk.Artifact) (packersdk.Artifact, bool, bool, error) {
	c, err := latest(input)
	if err != nil {
		return nil, true, true, err
	}
	policy := publish.Policy{Require: report.Level(p.config.Require), Targets: p.config.Targets}
	if p.config.Azure != nil {
		ui.Say("publishing in the gallery, if the evidence reaches level " + p.config.Require)
		published, err := p.config.Azure.Publish(ctx, c, policy, ui.Say)
		if err != nil {
			return nil, true, true, err
		}
		output, err := artifact.New(c, published.Summary(), c.Files()...)
		return output, true, true, err
	}
	dir := p.config.OutputDirectory
	ui.Say("publishing to " + dir + ", if the evidence reaches level " + p.config.Require)
	published, err := publish.Folder(dir).Publish(ctx, c, policy, *p.config.Keep)
	if err != nil {
		return nil, true, true, err
	}
	output, err := artifact.New(c, published.Summary(dir), filepath.Join(dir, published.Image))
	return output, true, true, err
}
