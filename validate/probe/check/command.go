package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// commandTimeout leaves a large module time to load under emulation.
const commandTimeout = 2 * time.Minute

// command runs a program, in the C locale and for a bounded time, and returns all that it printed.
func command(ctx context.Context, name string, args ...string) (string, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, commandTimeout)
		defer cancel()
	}
	program := name
	// An ordinary user's PATH lacks the system's tools.
	if _, err := exec.LookPath(name); err != nil {
		if found, err := exec.LookPath("/usr/sbin/" + name); err == nil {
			program = found
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return string(output), nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	said := strings.TrimSuffix("\n"+lastLines(string(output)), "\n")
	return string(output), fmt.Errorf("`%s`: %w%s", strings.Join(append([]string{name}, args...), " "), err, said)
}

// checkCommands runs the stack's own checks one after the other, since they may use the same device.
func (s *system) checkCommands(ctx context.Context) []report.Check {
	var findings []report.Check
	for _, c := range s.expect.Commands {
		s.say("running the stack's check %s", c.Name)
		findings = append(findings, s.checkCommand(ctx, c))
	}
	return findings
}

func (s *system) checkCommand(ctx context.Context, c manifest.Command) report.Check {
	id := report.CheckCommands + "/" + c.Name
	if len(c.Argv) == 0 {
		return cause.CommandFailed.Fail(id, "the check has no command")
	}
	if !s.isRoot() {
		return skip(id, "the stack's checks run as root")
	}
	timeout := commandTimeout
	if c.TimeoutSeconds > 0 {
		timeout = time.Duration(c.TimeoutSeconds) * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output, err := command(ctx, c.Argv[0], c.Argv[1:]...)
	if errors.Is(err, context.DeadlineExceeded) {
		return cause.CommandFailed.Fail(id, "no result within %s: %v", timeout, err)
	} else if err != nil {
		return cause.CommandFailed.Fail(id, "%v", err)
	}
	return pass(id, "%s", strings.TrimSpace("exit status 0\n"+lastLines(output)))
}

func (s *system) isRoot() bool {
	uids := strings.Fields(field(s.root.Value("/proc/self/status"), "Uid"))
	return len(uids) > 1 && uids[1] == "0"
}
