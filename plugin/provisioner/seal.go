//go:generate go tool packer-sdc mapstructure-to-hcl2 -type SealConfig

package provisioner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/hcl/v2/hcldec"
	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"github.com/hashicorp/packer-plugin-sdk/template/config"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/provisioners"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/live"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
)

// SealConfig holds the attributes of hpc-seal, which docs/provisioners.md explains.
type SealConfig struct {
	common.PackerConfig `mapstructure:",squash"`

	Candidate        string        `mapstructure:"candidate"`
	ReconnectTimeout time.Duration `mapstructure:"reconnect_timeout"`

	SigningKey         string `mapstructure:"signing_key"`
	SigningKeyPassword string `mapstructure:"signing_key_password"`
	SigningCertificate string `mapstructure:"signing_certificate"`
}

// Seal is the provisioner hpc-seal.
type Seal struct {
	config SealConfig
	key    *signing.Key
}

// ConfigSpec implements Packer's Provisioner.
func (p *Seal) ConfigSpec() hcldec.ObjectSpec { return p.config.FlatMapstructure().HCL2Spec() }

// Prepare implements Packer's Provisioner.
func (p *Seal) Prepare(raws ...any) (err error) {
	*p = Seal{}
	c := &p.config
	if err := config.Decode(c, &config.DecodeOpts{PluginType: "hpc-seal"}, raws...); err != nil {
		return err
	}
	c.Candidate = cmp.Or(c.Candidate, candidate.DefaultDir(c.PackerBuildName))
	packersdk.LogSecretFilter.Set(c.SigningKeyPassword)
	p.key, err = provisioners.LoadKey(c.SigningKey, c.SigningCertificate, c.SigningKeyPassword)
	return errors.Join(refuseOwnBuilder(c.PackerConfig), candidate.CheckDir(c.Candidate, c.PackerForce), err)
}

// Provision implements Packer's Provisioner.
func (p *Seal) Provision(ctx context.Context, ui packersdk.Ui, comm packersdk.Communicator, _ map[string]any) error {
	c, err := session(ui, comm, p.config.ReconnectTimeout).Seal(ctx, uuid.NewString(), p.key)
	if err != nil {
		return err
	}
	if err := live.Leave(ctx, c, p.config.Candidate, p.config.PackerForce, ui.Say); err != nil {
		return err
	}
	ui.Say("The candidate is in " + p.config.Candidate + ", and gets its image from hpc-validate")
	return nil
}
