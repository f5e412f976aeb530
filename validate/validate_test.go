package validate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func TestOnlyRealHardwareGivesGPU(t *testing.T) {
	c := candidatetest.New(t)
	m, err := c.Manifest()
	must(t, err)
	for target, want := range map[string]report.Level{Emulated: report.Booted, "vfio:17:00.0": report.Fabric} {
		if r := Judge(m, c.Subject(target), candidatetest.Passing(report.Fabric), report.GPU); r.Level != want || (r.Err() == nil) != (target != Emulated) {
			t.Errorf("a candidate on %s:\n%s", target, r.Listing())
		}
		claimed := Evidence{Probe: candidatetest.Report(c, "node", report.Fabric)}
		if r := judgeImage(report.Subject{Target: target}, claimed, report.GPU); r.Level != want || (r.Err() == nil) != (target != Emulated) || r.Subject.BuildID != "" {
			t.Errorf("a bare image on %s:\n%s", target, r.Listing())
		}
	}
}

func TestInspectionKeepsItsSay(t *testing.T) {
	pass := func(id string) report.Check { return report.Check{ID: id, Status: report.Pass} }
	key, stub := ImageFault("sealed/host-key", "", "", ""), ImageFault("modules/peermem", "", "", "")
	skipped := report.Check{ID: "files", Status: report.Skip}
	got := withInspection([]report.Check{pass("sealed"), pass("modules/peermem"), skipped}, []report.Check{key, stub, pass("files"), pass("memlock")})
	if want := []report.Check{key, stub, pass("memlock"), pass("modules/peermem"), skipped}; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestBootFailures(t *testing.T) {
	const (
		starting = "         Starting \x1b[0;1;39ma.service\x1b[0m - A...\r\n         Starting \x1b[0;1;39mb.service\x1b[0m - B...\r\n" +
			"[\x1b[0;32m  OK  \x1b[0m] Finished \x1b[0;1;39ma.service\x1b[0m - A.\r\n"
		job = "[  \x1b[0;31m*\x1b[0;1;31m*\x1b[0m ] Job c.service/start running (9min 2s / no limit)\r\n\x1bM\r\x1b[K"
	)
	late := Timeout(time.Minute)
	for _, test := range []struct {
		console     string
		err         error
		silence     time.Duration
		cause, says string
	}{
		{"error: no such device.\r\n\x1b[0mgrub> ", late, 0, "boot-loader-broken", "no such device"},
		{"ALERT!  UUID=1 does not exist.  Dropping to a shell!\n", late, 0, "root-not-mounted", "UUID=1"},
		{"[ 3.1] Kernel panic - not syncing: Attempted to kill init!\n", late, 0, "kernel-panic", "kill init"},
		{"[ 3.1] Oops: int3\n" + strings.Repeat("trace\n", 30) + "Kernel panic - not syncing\n", late, 0, "kernel-panic", "int3"},
		{"You are in emergency mode. After logging in\n", late, 0, "emergency-mode", "emergency"},
		{starting + job + job, late, 0, "boot-hung", "stuck at c.service:"},
		{"[ *** ] A start job is running for Wait for Network (5min / no limit)\r", late, 0, "boot-hung", "stuck at Wait for Network:"},
		{job + starting, late, time.Hour, "boot-hung", "stuck at b.service:"},
		{"Debian GNU/Linux 13\n\nguest login: ", late, time.Hour, "login-failed", "took no login"},
		{"guest login: \n[ 99.1] reboot: Restarting system\r\nBdsDxe: loading\n", late, time.Hour, "boot-hung", "fell silent"},
		{"[ *** ] Job d.service/stop running (5min / no limit)\r", late, 0, "boot-hung", "stuck at d.service:"},
		{"error: bad shim signature.\r\ngrub> ", late, 0, "secure-boot-rejects-boot-loader", "Secure Boot"},
		{"", late, time.Hour, "boot-hung", "fell silent"},
		// A slow host is not the image's fault.
		{job + starting, late, 0, "", "still starting"},
	} {
		path := filepath.Join(t.TempDir(), "console")
		put(t, path, test.console)
		c := ReadConsole(path)
		got := BootFailure(test.err, c, c.written.Add(test.silence))
		if got.Cause != test.cause || failed(got) != (test.cause != "") || !strings.Contains(got.Evidence, test.says) ||
			!strings.Contains(got.Evidence, path) || strings.Contains(got.Evidence, "\x1b") {
			t.Errorf("%q gave %+v", test.console, got)
		}
	}
}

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
		{Emulated, []report.Check{{ID: RehearsalID, Status: report.Pass}}, report.Passed},
		{Emulated, []report.Check{{ID: RehearsalID, Status: report.Skip}}, report.Incomplete},
		{Emulated, nil, report.Incomplete},
		{"ssh:node", nil, report.Passed},
		{"ssh:node", []report.Check{{ID: SecureBootID + "@" + secondBoot, Status: report.Skip}}, report.Incomplete},
		{"ssh:node", []report.Check{{ID: BootID + "/@" + secondBoot, Status: report.Skip}}, report.Incomplete},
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
	if r := Judge(m, report.Subject{}, all, report.Booted); strings.Contains(r.Listing(), "no bytes moved") {
		t.Errorf("with a NIC:\n%s", r.Listing())
	}
	r := Judge(m, report.Subject{}, candidatetest.Without(all, report.CheckHostMemory), report.Booted)
	if again := Judge(m, r.Subject, r.Checks, report.Booted); r.Err() != nil || strings.Count(again.Listing(), "no bytes moved") != 1 {
		t.Errorf("without one:\n%s", again.Listing())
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func TestAGPUIsTriedOnlyIfADeviceHasItsName(t *testing.T) {
	r := report.Report{Level: report.GPU, Checks: []report.Check{
		{ID: "devices/gpu0", Status: report.Pass, GPU: "NVIDIA H100 80GB HBM3", Evidence: "as a100, its memory holds what its API wrote"},
	}}
	if got := untested([]string{"h100", "a100", "h10"}, r); !slices.Equal(got, []string{"a100", "h10"}) {
		t.Errorf("got %q", got)
	}
}
