package validate

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/probebin"
)

// The defaults of Options. They leave room for an emulated CPU on a busy host.
const (
	DefaultBootTimeout  = 15 * time.Minute
	DefaultProbeTimeout = 30 * time.Minute
)

// Emulated is the target that has no real GPU or NIC: a QEMU guest with nothing passed through.
const Emulated = "qemu"

// Options says where to try an image. The zero value boots it in QEMU and requires booted.
type Options struct {
	// Require defaults to the most that the target can show: booted, gpu with hardware, fabric with two nodes.
	Require report.Level
	// Guest is used unless Nodes has addresses.
	Guest Guest
	Nodes Nodes
	// Azure, if set, tries the candidate's gallery version on VMs instead.
	Azure *Azure
	// Profile is a JSON file that tells the probe which devices the target must have.
	Profile      string
	BootTimeout  time.Duration
	ProbeTimeout time.Duration
	// Progress gets a line now and then, from one goroutine at a time. It may be nil.
	Progress func(line string)

	// Only this package's tests set these: another probe, and a folder that stands for the machine's root.
	probe []byte
	root  string
}

// Guest shapes the QEMU guest.
type Guest struct {
	CPUs      int
	MemoryMiB int
	// Emulate forgoes KVM.
	Emulate bool
	// PassThrough lists the PCI addresses of GPUs and NICs that are bound to vfio-pci.
	PassThrough []string
	// Reboot checks a second boot as well.
	Reboot bool
	// SecureBoot has the firmware enforce it. So does a certificate, whether the candidate's or this one.
	SecureBoot bool
	// CertificateFile is enrolled as a machine owner key, in this guest alone.
	CertificateFile string
}

// Nodes are one or two machines that already run the image.
type Nodes struct {
	// Addresses have the form [USER@]HOST[:PORT].
	Addresses []string
	// PeerHosts are the two nodes' names or addresses as each reaches the other, where SSH takes another way.
	PeerHosts []string
	// KeyFile is a private key. Without one, the SSH agent is asked.
	KeyFile string
	// KnownHostsFile defaults to the user's own.
	KnownHostsFile string
}

// Check reports every mistake in the options. It touches nothing.
func (o Options) Check() error {
	var problems []error
	mistake := func(made bool, text string) {
		if made {
			problems = append(problems, errors.New(text))
		}
	}
	if o.Require != "" {
		_, err := report.ParseLevel(string(o.Require))
		problems = append(problems, err)
	}
	nodes, g := len(o.Nodes.Addresses), o.Guest
	mistake(nodes > 2, "validation takes one node or two")
	shaped := g.CPUs != 0 || g.MemoryMiB != 0 || g.Emulate || len(g.PassThrough) > 0 || g.Reboot || g.SecureBoot || g.CertificateFile != ""
	if o.Azure != nil {
		mistake(shaped || nodes > 0, "Azure's VMs are neither nodes nor guests, so those settings do not go with them")
		problems = append(problems, o.Azure.check(o.Require))
	}
	mistake(nodes > 0 && shaped, "nodes are checked as they run, so a guest's settings do not go with them")
	mistake(nodes == 0 && o.Nodes.KeyFile+o.Nodes.KnownHostsFile != "", "an SSH key or known-hosts file needs a node")
	mistake(len(o.Nodes.PeerHosts) > 0 && (nodes != 2 || len(o.Nodes.PeerHosts) != 2), "peer hosts go with two nodes, one for each")
	mistake(g.Emulate && len(g.PassThrough) > 0, "devices cannot be passed through to an emulated CPU")
	mistake(g.CPUs < 0 || g.MemoryMiB < 0 || o.BootTimeout < 0 || o.ProbeTimeout < 0, "CPUs, memory and time limits cannot be negative")
	for _, address := range o.Nodes.Addresses {
		_, err := parseNode(address)
		problems = append(problems, err)
	}
	return exit.With(exit.Usage, errors.Join(problems...))
}

// WithDefaults fills in what does not depend on the image or on the machines.
func (o Options) WithDefaults() (Options, error) {
	most := report.GPU
	if o.target() == Emulated || o.Azure != nil && len(o.Azure.GPUVMSizes) == 0 {
		most = report.Booted
	} else if len(o.Nodes.Addresses) == 2 {
		most = report.Fabric
	}
	o.Require = cmp.Or(o.Require, most)
	o.BootTimeout = cmp.Or(o.BootTimeout, DefaultBootTimeout)
	o.ProbeTimeout = cmp.Or(o.ProbeTimeout, DefaultProbeTimeout)
	if o.Azure != nil {
		o.Azure = new(o.Azure.withDefaults())
	}
	if len(o.Nodes.Addresses) > 0 && o.Nodes.KnownHostsFile == "" {
		me, err := user.Current()
		if err != nil {
			return o, exit.With(exit.Usage, fmt.Errorf("finding your known hosts: %w\nName the file.", err))
		}
		o.Nodes.KnownHostsFile = filepath.Join(me.HomeDir, ".ssh/known_hosts")
	}
	return o, nil
}

// target names the place, so that a new report takes over from the last one of that place.
func (o Options) target() string {
	var hosts []string
	for _, address := range o.Nodes.Addresses {
		n, _ := parseNode(address) // Check has refused a bad one
		hosts = append(hosts, n.name())
	}
	switch {
	case o.Azure != nil:
		return candidate.AzureTarget // each size adds its name
	case len(hosts) > 0:
		return "ssh:" + strings.Join(hosts, "+")
	case len(o.Guest.PassThrough) > 0:
		return "vfio:" + strings.Join(o.Guest.PassThrough, "+")
	default:
		return Emulated
	}
}

// trial is one validation, with everything decided and read before a machine is touched.
type trial struct {
	Options
	profile []byte
	// manifest is what the image must hold, and requirements what it must show. Both are nil without a candidate.
	manifest     []byte
	requirements []report.Requirement

	// The rest is for a guest.
	disk, format, console string
	// inspected means that the promised files on this disk were hashed when it was sealed.
	inspected    bool
	rehearse     bool
	certificates []*x509.Certificate
}

func newTrial(o Options) (t trial, err error) {
	if err := o.Check(); err != nil {
		return trial{}, err
	}
	if o, err = o.WithDefaults(); err != nil {
		return trial{}, err
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	t = trial{Options: o, rehearse: o.target() == Emulated}
	if o.Guest.CertificateFile != "" {
		certificate, err := readCertificate(o.Guest.CertificateFile)
		if err != nil {
			return trial{}, exit.With(exit.Usage, err)
		}
		t.certificates = append(t.certificates, certificate)
	}
	if o.Profile != "" {
		if t.profile, err = os.ReadFile(o.Profile); err != nil {
			return trial{}, exit.With(exit.Usage, fmt.Errorf("reading the profile: %w", err))
		}
	}
	if t.probe == nil {
		t.probe, err = probebin.Bytes()
	}
	return t, err
}
