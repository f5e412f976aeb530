// Package guest is the target that boots an image in QEMU.
package guest

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

// Target shapes the guest. The zero value has no real GPU or NIC.
type Target struct {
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

// Kind implements validate.Target.
func (Target) Kind() string { return "a guest" }

// Given implements validate.Target.
func (t Target) Given() bool {
	return t.CPUs != 0 || t.MemoryMiB != 0 || t.Emulate || len(t.PassThrough) > 0 || t.Reboot || t.SecureBoot || t.CertificateFile != ""
}

// Check implements validate.Target.
func (t Target) Check(report.Level) (err error) {
	if t.Emulate && len(t.PassThrough) > 0 {
		err = errors.New("devices cannot be passed through to an emulated CPU")
	}
	if t.CPUs < 0 || t.MemoryMiB < 0 {
		err = errors.Join(err, errors.New("CPUs and memory cannot be negative"))
	}
	return err
}

// Highest implements validate.Target.
func (t Target) Highest() report.Level {
	if len(t.PassThrough) > 0 {
		return report.GPU
	}
	return report.Booted
}

// Plan implements validate.Target.
func (t Target) Plan(_ context.Context, job *validate.Job) ([]validate.Site, error) {
	if c := job.Candidate; job.Disk == "" {
		next := "Start a node from the image that its builder made, and give `hpcimage validate` the flag --node."
		if c.Azure != nil {
			next = "It is a gallery version: give hpc-validate an azure block, or `hpcimage validate` the flag --azure."
		}
		return nil, exit.With(exit.Usage, fmt.Errorf("the candidate in %s has no disk to boot\n%s", c.Dir, next))
	}
	g, err := t.decide(job)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	name := validate.Emulated
	if len(t.PassThrough) > 0 {
		name = "vfio:" + strings.Join(t.PassThrough, "+")
	}
	g.spec.Console, err = job.Console(name, "")
	return []validate.Site{{Name: name, Require: job.Require, Devices: job.Devices, FromDisk: true, Try: g.try}}, err
}

// plan is what QEMU starts, and what the gate is told of it.
type plan struct {
	spec     qemu.Spec
	setup    validate.Setup
	progress func(string)
}

func (t Target) decide(job *validate.Job) (plan, error) {
	p := plan{
		spec:     qemu.Spec{Disk: job.Disk, Format: job.Format, Arch: job.Manifest.Arch, CPUs: t.CPUs, MemoryMiB: t.MemoryMiB, Emulate: t.Emulate, PassThrough: t.PassThrough},
		setup:    validate.Setup{Reboot: t.Reboot},
		progress: job.Progress,
	}
	c := job.Candidate
	if len(t.PassThrough) > 0 {
		p.spec.MemoryMiB = cmp.Or(t.MemoryMiB, 16<<10) // CUDA and NCCL do not fit into the usual guest
	} else {
		p.spec.Placeholders = Placeholders(job.Manifest)
		p.setup.Placeholders = p.spec.Placeholders
	}
	if t.CertificateFile != "" {
		certificate, err := readCertificate(t.CertificateFile)
		if err != nil {
			return p, err
		}
		p.setup.OwnerKeys = append(p.setup.OwnerKeys, certificate)
	}
	if c != nil && c.Certificate != nil {
		certificate, err := x509.ParseCertificate(c.Certificate)
		if err != nil {
			return p, fmt.Errorf("reading the certificate in %s: %w", c.Path(), err)
		}
		p.setup.OwnerKeys = append(p.setup.OwnerKeys, certificate)
	}
	for _, key := range p.setup.OwnerKeys {
		p.spec.OwnerKeys = append(p.spec.OwnerKeys, key.Raw)
	}
	p.spec.SecureBoot = t.SecureBoot || p.spec.OwnerKeys != nil
	p.setup.SecureBoot = p.spec.SecureBoot
	// What the inspection could not tell is left to the boot. Only a builder can run the stack's own checks in a tree.
	left := slices.ContainsFunc(job.Inspection, func(c report.Check) bool { return c.Status == report.Skip })
	p.setup.Inspected = !left && slices.ContainsFunc(job.Inspection, func(c report.Check) bool { return c.ID == report.CheckFiles && c.Status == report.Pass })
	var err error
	p.spec.UserData, err = validate.ReadUserData(job.UserData)
	return p, err
}

// readCertificate takes PEM or DER. From a PEM file that also holds the key, it takes the certificate alone.
func readCertificate(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate: %w", err)
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			data = block.Bytes
			break
		}
	}
	certificate, err := x509.ParseCertificate(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not an X.509 certificate in PEM or DER\nGive the certificate that belongs to the modules' key, not the key.", path)
	}
	return certificate, nil
}
