package live

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/machinetest"
)

func init() { pause = time.Millisecond }

// flaky is a Connection whose next connections each end in their own way. The guest suite has a real sshd.
type flaky struct {
	machinetest.Machine
	faults []string
}

func (f *flaky) Run(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	var fault string
	if len(f.faults) > 0 {
		fault, f.faults = f.faults[0], f.faults[1:]
	}
	cmd := f.Command(ctx, "sh", "-c", command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdin, stdout, stderr, &syscall.SysProcAttr{Setpgid: true}
	switch fault {
	case "refused":
		return 0, errors.New("connection refused")
	case "half the input":
		cmd.Stdin = io.LimitReader(stdin, 2)
	case "no output":
		cmd.Stdout = io.Discard
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if fault == "hang-up" {
		for f.Read("/tmp/runs") == "" && ctx.Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		return 255, os.WriteFile(f.Dir+"/tmp/go-on", nil, 0o644)
	}
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), nil
}

func newFlaky(t *testing.T, faults ...string) (*flaky, Machine) {
	t.Parallel()
	comm := &flaky{Machine: machinetest.New(t, "test", "1"), faults: faults}
	return comm, Machine{Connection: comm, Patience: time.Minute}
}

func TestACommandRunsOnceHoweverItsConnectionsEnd(t *testing.T) {
	comm, m := newFlaky(t, "refused", "half the input", "hang-up", "refused", "no output")
	const script, input = `echo ran >>/tmp/runs; until [ -e /tmp/go-on ]; do sleep 0.01; done; cat; printf %s "$0" >&2; exit 7`, "\x00\r\n\xff"
	var stdout, stderr bytes.Buffer
	err := m.Run(t.Context(), []string{"sh", "-c", script, `it's "$text"`}, strings.NewReader(input), &stdout, &stderr)
	if err == nil || err.Error() != "exit status 7" || stdout.String() != input || stderr.String() != `it's "$text"` {
		t.Errorf("got %q, %q, %v", &stdout, &stderr, err)
	}
	if runs := comm.Read("/tmp/runs"); runs != "ran\n" || len(comm.faults) > 0 || comm.Sh(t, "ls /var/tmp") != "" {
		t.Errorf("runs: %q, faults left: %q", runs, comm.faults)
	}
}

func TestAMachineThatStaysAwayIsGivenUp(t *testing.T) {
	_, m := newFlaky(t, strings.Split(strings.Repeat("refused,", 1000), ",")...)
	m.Patience = 20 * time.Millisecond
	err := m.Run(t.Context(), []string{"true"}, nil, io.Discard, io.Discard)
	if exit.Of(err) != exit.Host || !strings.Contains(err.Error(), "connection refused") || !strings.Contains(err.Error(), "reconnect_timeout") {
		t.Error(err)
	}
}

func TestAUserWithoutSudoIsToldAtOnce(t *testing.T) {
	comm, m := newFlaky(t)
	comm.Sh(t, `cd /usr/local/bin; printf '#!/bin/sh\necho 1000' >id; printf '#!/bin/sh\necho a password is required >&2; exit 1' >sudo; chmod +x *`)
	if err := m.Run(t.Context(), []string{"true"}, nil, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "a password is required\nThe login user needs sudo") {
		t.Error(err)
	}
}

func TestTheSessionWaitsForCloudInitAndThePackageLock(t *testing.T) {
	comm, _ := newFlaky(t)
	comm.Sh(t, `mkdir /run/cloud-init; printf '#!/bin/sh\necho "$@" >/tmp/asked; exit 2' >/usr/local/bin/cloud-init; chmod +x /usr/local/bin/*`)
	held, err := os.Create(comm.Dir + "/var/lib/dpkg/lock-frontend")
	if err == nil {
		err = syscall.FcntlFlock(held.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK})
	}
	if err != nil {
		t.Fatal(err)
	}
	// The holder lets go only when the session has begun to wait for it.
	comm.Sh(t, `printf '#!/bin/sh\necho waits >/tmp/waits' >/usr/local/bin/sleep; chmod +x /usr/local/bin/*`)
	go func() {
		for comm.Read("/tmp/waits") == "" && t.Context().Err() == nil {
			time.Sleep(5 * time.Millisecond)
		}
		held.Close()
	}()
	err = Session{Connection: comm, Log: io.Discard}.settle(t.Context())
	if err != nil || comm.Read("/tmp/asked") != "status --wait\n" || comm.Sh(t, "ls /tmp/waits") == "" {
		t.Errorf("cloud-init was asked %q: %v", comm.Read("/tmp/asked"), err)
	}
}

func TestARebootIsAskedForOnlyIfTheKernelIsAnother(t *testing.T) {
	comm, _ := newFlaky(t)
	comm.Sh(t, `cd /usr/local/bin; echo 5.0 >/tmp/running; printf '#!/bin/sh\ncat /tmp/running' >uname
printf '#!/bin/sh\n[ "$1" != reboot ] || mv /tmp/next /tmp/running' >systemctl; chmod +x *`)
	s := Session{Connection: comm, Patience: time.Minute, Log: io.Discard}
	for _, c := range []struct{ wanted, next, running, complaint string }{{"5.0", "9", "5.0", ""}, {"6.1", "6.1", "6.1", ""}, {"7.0", "6.2", "6.2", "has booted 6.2, not 7.0"}} {
		comm.Sh(t, "echo "+c.next+" >/tmp/next")
		err := s.rebootIfNeeded(t.Context(), c.wanted, false)
		if comm.Read("/tmp/running") != c.running+"\n" || (err != nil) != (c.complaint != "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%+v: %s runs: %v", c, comm.Read("/tmp/running"), err)
		}
	}
}
