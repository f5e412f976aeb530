package validate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
)

// kit is the gate's own probe and its inputs, on a machine. The image's copies are on trial, so they are not used.
type kit struct {
	*machine
	dir string
}

func (k kit) path(name string) string { return path.Join(k.dir, name) }

// The kit's files.
const (
	probeFile    = "hpcprobe"
	manifestFile = "manifest.json"
	profileFile  = "profile.json"
	tokenFile    = "token"
)

// runProbe has the probe check one machine.
func (t trial) runProbe(ctx context.Context, m *machine) (evidence, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.ProbeTimeout, timeout(t.ProbeTimeout))
	defer cancel()
	defer t.announce("running the probe", func() string { return "" })()
	k := t.newKit(m)
	defer t.remove(ctx, k)
	if err := t.send(ctx, k); err != nil {
		return t.probeFailure(err), nil
	}
	return t.check(ctx, k)
}

// newKit chooses /var/lib, since hardened images forbid programs in /tmp and a home may be closed to root.
func (t trial) newKit(m *machine) kit {
	return kit{m, path.Join(t.root, "/var/lib", "hpcimage-gate-"+rand.Text())}
}

func (t trial) send(ctx context.Context, k kit) error {
	if _, err := k.Output(ctx, k.asRoot("install", "-d", "-m", "755", "-o", k.user, k.dir)...); err != nil {
		return err
	}
	files := []remote.File{{Path: k.path(probeFile), Data: t.probe, Mode: 0o755}}
	if t.manifest != nil {
		files = append(files, remote.File{Path: k.path(manifestFile), Data: t.manifest, Mode: 0o644})
	}
	if t.profile != nil {
		files = append(files, remote.File{Path: k.path(profileFile), Data: t.profile, Mode: 0o644})
	}
	return k.Send(ctx, files...)
}

func (t trial) remove(ctx context.Context, k kit) {
	if k.throwaway {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	if _, err := k.Output(ctx, k.asRoot("rm", "-rf", k.dir)...); err != nil {
		t.Progress(fmt.Sprintf("%s is left on the node: %v", k.dir, err))
	}
}

func (t trial) check(ctx context.Context, k kit, more ...string) (evidence, error) {
	argv := []string{k.path(probeFile), "check", "--require", string(t.Require), "--load-modules", "--json"}
	if t.manifest != nil {
		argv = append(argv, "--manifest", k.path(manifestFile))
	}
	if t.inspected && k.throwaway {
		argv = append(argv, "--inspected")
	}
	if t.profile != nil {
		argv = append(argv, "--profile", k.path(profileFile))
	}
	if t.target() == Emulated || !t.hasRDMADevice(ctx, k.machine) {
		argv = append(argv, "--soft-roce")
	}
	result, err := k.Run(ctx, k.asRoot(append(argv, more...)...)...)
	if err != nil {
		return t.probeFailure(err), nil
	}
	said := lastLines(string(result.Stderr), 15)
	r, err := report.Parse(result.Stdout)
	switch {
	case err != nil && result.Status == int(exit.Usage) && strings.Contains(said, "reading the profile"):
		return evidence{}, exit.With(exit.Usage, errors.New(said))
	case err != nil:
		return t.probeFailure(fmt.Errorf("the probe exited with status %d and left no whole report: %w\n%s", result.Status, err, said)), nil
	case result.Status != int(exit.Of(r.Err())):
		return t.probeFailure(fmt.Errorf("the probe reported %q and then exited with status %d\n%s", r.Verdict, result.Status, said)), nil
	}
	return evidence{probe: r}, nil
}

func (t trial) hasRDMADevice(ctx context.Context, m *machine) bool {
	result, err := m.Run(ctx, "ls", path.Join(t.root, "/sys/class/infiniband"))
	return err != nil || len(result.Stdout) > 0
}

func (t trial) probeFailure(err error) evidence {
	text := strings.TrimSpace(err.Error())
	check := imageFault(probeID, "probe-died", text,
		"the probe needs sudo, SFTP and the C library; run `hpcprobe check` in the image, and read the kernel's log")
	if end, ok := errors.AsType[deadEnd](err); ok {
		c := readConsole(t.console)
		check = imageFault(probeID, end.cause, "while the probe ran, "+end.what+":\n"+c.ending()+c.whereabouts(), end.fix)
	} else if timedOut(err) {
		check = report.Check{ID: probeID, Status: report.Skip, Evidence: text + " before the probe had finished"}
	}
	return evidence{gate: []report.Check{check}}
}

func lastLines(text string, n int) string {
	return console{lines: strings.Split(strings.TrimSpace(text), "\n")}.last(n)
}
