package validate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

func smallGuest() Options {
	return Options{Guest: Guest{CPUs: 1, MemoryMiB: 256}, BootTimeout: 5 * time.Minute, probe: []byte("never sent")}
}

func TestDiskWithoutABootLoaderFailsAndLeavesItsConsole(t *testing.T) {
	c, r, err := Candidate(t.Context(), candidatetest.New(t), smallGuest())
	must(t, err)
	if boot := find(t, r, bootID); boot.Cause != "boot-loader-broken" || exit.Of(r.Err()) != exit.Image {
		t.Errorf("got %+v", boot)
	}
	if text, err := os.ReadFile(filepath.Join(c.Dir, "console-qemu.log")); err != nil || !strings.Contains(string(text), "BdsDxe") {
		t.Errorf("console: %q, %v", text, err)
	}
	if len(c.Reports) != 1 || c.Reports[0].Verdict != report.Failed {
		t.Errorf("stored: %+v", c.Reports)
	}
}

func TestChangedDiskGetsNoOtherEvidence(t *testing.T) {
	c := candidatetest.New(t)
	put(t, c.DiskPath(), "changed")
	_, r, err := Candidate(t.Context(), c, smallGuest())
	must(t, err)
	if find(t, r, diskID).Cause != "image-changed" || len(r.Checks) != 1+len(c.Inspection) {
		t.Error(r.Summary())
	}
}

func TestInterruptedBootStoresNothing(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c, o := candidatetest.New(t), smallGuest()
	o.Progress = func(line string) {
		if strings.HasPrefix(line, "booting") {
			interrupt()
		}
	}
	if _, _, err := Candidate(ctx, c, o); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if stored, err := candidate.Load(c.Dir); err != nil || len(stored.Reports) > 0 {
		t.Errorf("stored: %+v, %v", stored.Reports, err)
	}
}

func TestOnlyRealHardwareGivesGPU(t *testing.T) {
	c := candidatetest.New(t)
	m, err := c.Manifest()
	must(t, err)
	for target, want := range map[string]report.Level{Emulated: report.Booted, "vfio:17:00.0": report.Fabric} {
		if r := Judge(m, c.Subject(target), candidatetest.Passing(report.Fabric), report.GPU); r.Level != want || (r.Err() == nil) != (target != Emulated) {
			t.Errorf("a candidate on %s:\n%s", target, r.Summary())
		}
		claimed := evidence{probe: candidatetest.Report(c, "node", report.Fabric)}
		if r := judgeImage(report.Subject{Target: target}, claimed, report.GPU); r.Level != want || (r.Err() == nil) != (target != Emulated) || r.Subject.BuildID != "" {
			t.Errorf("a bare image on %s:\n%s", target, r.Summary())
		}
	}
}

func TestInspectionKeepsItsSay(t *testing.T) {
	pass := func(id string) report.Check { return report.Check{ID: id, Status: report.Pass} }
	key, stub := imageFault("sealed/host-key", "", "", ""), imageFault("modules/peermem", "", "", "")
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
	late := timeout(time.Minute)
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
		{starting, qemu.ErrPoweredOff, 0, "guest-powered-off", "powered"},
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
		c := readConsole(path)
		got := bootFailure(test.err, c, c.written.Add(test.silence))
		if got.Cause != test.cause || failed(got) != (test.cause != "") || !strings.Contains(got.Evidence, test.says) ||
			!strings.Contains(got.Evidence, path) || strings.Contains(got.Evidence, "\x1b") {
			t.Errorf("%q gave %+v", test.console, got)
		}
	}
}

func TestMistakesInOptions(t *testing.T) {
	nodes := func(addresses ...string) Nodes { return Nodes{Addresses: addresses} }
	for says, o := range map[string]Options{
		"not a level":        {Require: "gpus"},
		"one node or two":    {Nodes: nodes("a", "b", "c")},
		"do not go with":     {Nodes: nodes("a"), Guest: Guest{CPUs: 2}},
		"one for each":       {Nodes: Nodes{Addresses: []string{"a", "b"}, PeerHosts: []string{"c"}}},
		"needs a node":       {Nodes: Nodes{KeyFile: "key"}},
		"an emulated CPU":    {Guest: Guest{Emulate: true, PassThrough: []string{"17:00.0"}}},
		"negative":           {BootTimeout: -1},
		"[USER@]HOST[:PORT]": {Nodes: nodes("a:b")},
		"takes no password":  {Nodes: nodes("me:hunter2@a")},
	} {
		if err := o.Check(); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}
