package validate

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/disk"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func TestNVIDIAStackNeedsItsRehearsalInAGuest(t *testing.T) {
	c := candidatetest.New(t)
	m, err := c.Manifest()
	must(t, err)
	m.Expect.Modules = []manifest.Module{{Name: "nvidia", NeedsGPU: true}}
	for _, test := range []struct {
		target string
		more   []report.Check
		want   report.Verdict
	}{
		{Emulated, []report.Check{{ID: rehearsalID, Status: report.Pass}}, report.Passed},
		{Emulated, []report.Check{{ID: rehearsalID, Status: report.Skip}}, report.Incomplete},
		{Emulated, nil, report.Incomplete},
		{"ssh:node", nil, report.Passed},
		{"ssh:node", []report.Check{{ID: secureBootID + "@" + secondBoot, Status: report.Skip}}, report.Incomplete},
		{"ssh:node", []report.Check{{ID: bootID + "/@" + secondBoot, Status: report.Skip}}, report.Incomplete},
	} {
		r := Judge(m, c.Subject(test.target), append(candidatetest.Passing(report.Booted), test.more...), report.Booted)
		if r.Verdict != test.want || (len(r.Missing) == 1) != (test.want == report.Incomplete) {
			t.Errorf("on %s with %+v: %s, missing %+v", test.target, test.more, r.Verdict, r.Missing)
		}
	}
}

func TestReportSaysWhenNoBytesMoved(t *testing.T) {
	m := manifest.Manifest{Requirements: manifest.Expect{Verbs: true}.Requirements()}
	all := candidatetest.Passing(report.Booted)
	if r := Judge(m, report.Subject{}, all, report.Booted); strings.Contains(r.Summary(), "no bytes moved") {
		t.Errorf("with a NIC:\n%s", r.Summary())
	}
	r := Judge(m, report.Subject{}, without(all, report.CheckHostMemory), report.Booted)
	if again := Judge(m, r.Subject, r.Checks, report.Booted); r.Err() != nil || strings.Count(again.Summary(), "no bytes moved") != 1 {
		t.Errorf("without one:\n%s", again.Summary())
	}
}

func TestOnlyAFailureByTimeOutEarnsASecondTry(t *testing.T) {
	late := console{lines: []string{"[ TIME ] Timed out waiting for device dev-vda1.device"}}
	unit := func(says string) evidence {
		return evidence{probe: report.Report{Checks: []report.Check{imageFault("units/a.service", "unit-failed", says, "")}}}
	}
	boot := evidence{gate: []report.Check{imageFault(bootID, "emergency-mode", "", "")}}
	if !boot.blamesATimeOut(late) || !unit("a.service: Failed with result 'timeout'.").blamesATimeOut(console{}) {
		t.Error("a time-out is held against the image")
	}
	if boot.blamesATimeOut(console{}) || unit("Failed with result 'exit-code'.").blamesATimeOut(late) || (evidence{}).blamesATimeOut(late) {
		t.Error("something else earns a second try")
	}
}

func TestStandInNeverMeetsRealHardware(t *testing.T) {
	for _, devices := range [][]string{nil, {"17:00.0"}} {
		trial, err := newTrial(Options{Guest: Guest{PassThrough: devices}, probe: []byte("never sent")})
		must(t, err)
		if spec := trial.guestSpec(); (spec.StandIn == nil) != (devices != nil) {
			t.Errorf("with %q passed through: %+v", devices, spec.StandIn)
		}
	}
}

func TestCertificateTurnsSecureBootOn(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "modules"}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte("hunter2")}))
	o := Options{Guest: Guest{CertificateFile: filepath.Join(t.TempDir(), "certificate")}, probe: []byte("never sent")}
	for _, text := range []string{string(der), key + string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))} {
		put(t, o.Guest.CertificateFile, text)
		trial, err := newTrial(o)
		must(t, err)
		if spec := trial.guestSpec(); !spec.SecureBoot || len(spec.OwnerKeys) != 1 || string(spec.OwnerKeys[0]) != string(der) {
			t.Errorf("got %+v", spec)
		}
	}
	put(t, o.Guest.CertificateFile, key)
	if _, err := newTrial(o); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), "not the key") {
		t.Errorf("a key for a certificate: %v", err)
	}
}

func TestSecureBootMustReachTheKernel(t *testing.T) {
	for said, want := range map[string]report.Status{
		"1 N none [integrity] confidentiality": report.Pass,
		"1 Y":                                  report.Pass,
		"1 N [none] integrity confidentiality": report.Fail,
		"0 Y":                                  report.Skip,
		"Y":                                    report.Skip,
		"":                                     report.Skip,
	} {
		if got := judgeSecureBoot(strings.Fields(said), nil); got.Status != want {
			t.Errorf("%q gave %+v", said, got)
		}
	}
}

func TestBareImageWithAHostKeyAndNoBootLoader(t *testing.T) {
	tree := t.TempDir()
	t.Setenv("TMPDIR", t.TempDir())
	put(t, tree+"/boot/efi/EFI/BOOT/BOOTX64.EFI", "no program")
	put(t, tree+"/etc/ssh/ssh_host_ed25519_key", "key")
	put(t, tree+"/var/lib/dpkg/status", "")
	spec := disk.Spec{
		Tree: tree, Path: filepath.Join(t.TempDir(), "image"), Format: diskfile.QCOW2, Size: 256 << 20,
		RootUUID: "0b1e5c52-7d0a-4c5e-9d57-3a1f4c6e8b20", ESPSerial: "ABCD-1234",
	}
	_, err := disk.Write(t.Context(), spec)
	must(t, err)
	r, err := Image(t.Context(), spec.Path, smallGuest())
	must(t, err)
	if find(t, r, report.CheckSealed).Cause != "leftover-key" || find(t, r, bootID).Cause != "boot-loader-broken" {
		t.Error(r.Summary())
	}
}
