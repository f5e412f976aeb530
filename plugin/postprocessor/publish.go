//go:generate go tool packer-sdc mapstructure-to-hcl2 -type PublishConfig

package postprocessor

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/publish"
	azuregallery "github.com/hpcimage/packer-plugin-hpc/publish/azure"
	"github.com/hpcimage/packer-plugin-hpc/publish/folder"
)

// PublishConfig holds the attributes of hpc-publish, which docs/publish.md explains.
type PublishConfig struct {
	common.PackerConfig `mapstructure:",squash"`

	OutputDirectory string   `mapstructure:"output_directory"`
	Require         string   `mapstructure:"require"`
	Targets         []string `mapstructure:"targets"`
	Keep            *int     `mapstructure:"keep"`

	Azure *azuregallery.Gallery `mapstructure:"azure"`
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
	p.config.Require, p.config.Keep = cmp.Or(p.config.Require, string(publish.DefaultLevel)), cmp.Or(p.config.Keep, new(folder.DefaultKeep))
	_, err := report.ParseLevel(p.config.Require)
	if p.config.Azure != nil {
		packersdk.LogSecretFilter.Set(p.config.Azure.Secrets()...)
	}
	destination, _, mistake := p.config.destination(nil)
	if mistake == nil {
		mistake = destination.Check()
	}
	return errors.Join(err, mistake)
}

// destination also says where that is, for a line of progress.
func (c PublishConfig) destination(say func(string)) (_ publish.Destination, where string, _ error) {
	switch {
	case c.Azure != nil && c.OutputDirectory != "":
		return nil, "", errors.New("output_directory and azure are two destinations: give each an hpc-publish of its own")
	case c.Azure != nil:
		return azuregallery.Destination{Gallery: *c.Azure, Say: say}, "in the gallery", nil
	case c.OutputDirectory == "":
		return nil, "", errors.New("output_directory is required, or else an azure block")
	}
	return folder.Destination{Dir: c.OutputDirectory, Keep: *c.Keep}, "to " + c.OutputDirectory, nil
}

// PostProcess implements Packer's PostProcessor.
func (p *Publish) PostProcess(ctx context.Context, ui packersdk.Ui, input packersdk.Artifact) (packersdk.Artifact, bool, bool, error) {
	c, err := latest(input)
	if err != nil {
		return nil, true, true, err
	}
	destination, where, err := p.config.destination(ui.Say)
	if err != nil {
		return nil, true, true, err
	}
	ui.Say("publishing " + where + ", if the evidence reaches level " + p.config.Require)
	published, err := publish.To(ctx, destination, c, publish.Policy{Require: report.Level(p.config.Require), Targets: p.config.Targets})
	if err != nil {
		return nil, true, true, err
	}
	files := published.Files()
	if files == nil {
		files = c.Files()
	}
	output, err := artifact.New(c, published.Summary(), files...)
	return output, true, true, err
}
