package azure

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/hashicorp/packer-plugin-sdk/communicator"
	"github.com/hashicorp/packer-plugin-sdk/multistep"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
	"golang.org/x/crypto/ssh"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/tree"
	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/plugin/component"
	"github.com/hpcimage/packer-plugin-hpc/provisioners/live"
)

// build is what the steps hand each other.
type build struct {
	Config
	ui        packersdk.Ui
	state     multistep.StateBag
	pin       func(context.Context, lock.Request) (lock.Pinned, error)
	newEngine func(live.Session) engine
	// abort ends the whole build, whichever step is waiting for the VM.
	abort func(error)

	output *component.Output

	client *azure.Client
	pinned lock.Pinned
	order  azure.Order
	slot   azure.Slot

	run          *azure.Run
	vm           *azure.VM
	stopWatching func()
	engine       engine

	candidate candidate.Candidate
	// left names what the clean-up could not remove.
	left error
}

func (b *build) launch(ctx context.Context) (err error) {
	b.cleanUp() // after -on-error=ask, this may be a second try
	// A download that fails should not cost a VM, nor a slow one its time.
	if err := tree.Fetch(ctx, b.pinned, b.ui.Message); err != nil {
		return err
	}
	if b.run, err = b.client.Begin(ctx, b.Workspace, b.Location, b.BuildTimeout); err != nil {
		return err
	}
	b.ui.Say(fmt.Sprintf("Starting a %s in %s from %s", b.VMSize, b.Location, b.order.Source.Name))
	vms, err := b.run.Launch(ctx, b.order)
	if err != nil {
		return err
	}
	b.vm = vms[0]
	watched, stop := b.vm.Watch(ctx)
	forget := context.AfterFunc(watched, func() { b.abort(context.Cause(watched)) })
	b.stopWatching = func() { forget(); stop() }

	booting, cancel := context.WithTimeoutCause(watched, b.BootTimeout, fmt.Errorf("the VM took no login within %s", b.BootTimeout))
	defer cancel()
	login, err := b.vm.Connect(booting)
	if err != nil {
		return fmt.Errorf("%w\nIts serial log is %s", err, b.vm.Console)
	}
	login.Close()
	b.ui.Say("Pinned its host key " + ssh.FingerprintSHA256(b.vm.HostKey))
	return b.communicate(ctx)
}

// communicate gives the provisioners Packer's own communicator, which by itself would take any host key.
func (b *build) communicate(ctx context.Context) error {
	host, portText, err := net.SplitHostPort(b.vm.Address)
	port, _ := strconv.Atoi(portText)
	config := &communicator.Config{Type: "ssh", SSH: communicator.SSH{
		SSHHost: host, SSHPort: port, SSHUsername: azure.User, SSHTimeout: b.BootTimeout, SSHDisableAgentForwarding: true, SSHFileTransferMethod: "sftp",
	}}
	if err = errors.Join(append(config.Prepare(nil), err)...); err != nil {
		return err
	}
	connect := communicator.StepConnect{
		Config:    config,
		Host:      func(multistep.StateBag) (string, error) { return host, nil },
		SSHConfig: func(multistep.StateBag) (*ssh.ClientConfig, error) { return b.vm.Login(), nil },
	}
	if connect.Run(ctx, b.state) != multistep.ActionContinue {
		err, _ := b.state.Get("error").(error)
		return errors.Join(errors.New("connecting to the VM"), err)
	}
	b.state.Put("instance_id", b.vm.Name)
	session := live.Session{Comm: b.state.Get("communicator").(packersdk.Communicator), Patience: b.BootTimeout, Say: b.ui.Say, Note: b.ui.Message, Log: b.output.Log}
	session.Base.Name = b.order.Source.Name
	if b.engine = session; b.newEngine != nil {
		b.engine = b.newEngine(session)
	}
	return nil
}

func (b *build) apply(ctx context.Context) error {
	return b.output.WithLog(b.engine.Apply(ctx, b.pinned))
}

func (b *build) seal(ctx context.Context) (err error) {
	b.candidate, err = b.engine.Seal(ctx, uuid.NewString(), b.key)
	return b.output.WithLog(err)
}

func (b *build) capture(ctx context.Context) error {
	// From here on it is we who stop the VM.
	b.stopWatching()
	if err := b.output.Timed("capture", func() error { return b.run.Capture(ctx, b.vm, b.slot, b.candidate) }); err != nil {
		return err
	}
	b.candidate.SetAzure(b.slot.ID.String())
	b.candidate.Azure.BuildHostKey = ssh.FingerprintSHA256(b.vm.HostKey)
	if err := os.Rename(b.vm.Console, b.output.Staged("console-build.log")); err != nil {
		return err
	}
	return b.output.Keep(ctx, &b.candidate, b.ui.Say)
}

func (b *build) closeOutput() { b.left = errors.Join(b.left, b.output.Close()) }

func (b *build) cleanUp() {
	if b.stopWatching != nil {
		b.stopWatching()
	}
	if b.run != nil {
		b.left = errors.Join(b.left, b.run.Close(context.Background()))
	}
	b.run = nil
}

// leave is for -on-error=abort, which skips the clean-up.
func (b *build) leave() {
	if b.run == nil {
		return
	}
	if b.stopWatching != nil {
		b.stopWatching()
	}
	resources, err := b.run.Leave()
	b.left = errors.Join(b.left, err)
	b.ui.Say("These resources stay, and cost money:\n  " + strings.Join(resources, "\n  ") + "\nRemove them with `hpcimage sweep --azure --abandoned --yes`.")
}
