package validate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
)

// lastWords bounds what is asked of a machine after the time limit or Ctrl-C.
const lastWords = 45 * time.Second

const bootIDFile = "/proc/sys/kernel/random/boot_id"

// machine is a login on a guest or a node.
type machine struct {
	*remote.Machine
	user string
	// throwaway spares the machine the tidying up.
	throwaway bool
}

func (m *machine) asRoot(argv ...string) []string {
	if m.user == "root" {
		return argv
	}
	return append([]string{"sudo", "-n"}, argv...)
}

// awaitStartUp returns when systemd has no start-up job left. Whether the units failed is the probe's to say.
func (m *machine) awaitStartUp(ctx context.Context) error {
	argv := m.asRoot("systemctl", "is-system-running", "--wait")
	for {
		result, err := m.Run(ctx, argv...)
		if err != nil {
			return err
		}
		state := strings.TrimSpace(string(result.Stdout))
		if argv[len(argv)-1] == "--wait" && state == "" {
			argv = argv[:len(argv)-1] // EL 8's systemd cannot wait
			continue
		}
		if state != "initializing" && state != "starting" {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(2 * time.Second):
		}
	}
}

// reboot starts an orderly restart, and returns the id of the boot that is ending.
func (m *machine) reboot(ctx context.Context) (string, error) {
	id, err := m.Output(ctx, "cat", bootIDFile)
	if err != nil {
		return "", err
	}
	// The login may end before the answer comes. A machine that does not restart runs out of time.
	brief, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	_, _ = m.Run(brief, m.asRoot("systemctl", "reboot")...)
	return id, nil
}

// stuckUnits asks a machine whose start-up ran out of time which units it is waiting for.
func (m *machine) stuckUnits(ctx context.Context, cause error) (report.Check, bool) {
	ctx, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	jobs, _ := m.Output(ctx, m.asRoot("systemctl", "list-jobs", "--no-legend", "--full")...)
	var units, journalArgs []string
	for line := range strings.Lines(jobs) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[3] == "running" {
			units, journalArgs = append(units, fields[1]), append(journalArgs, "--unit", fields[1])
		}
	}
	if len(units) == 0 {
		return report.Check{}, false
	}
	journal, _ := m.Output(ctx, m.asRoot(slices.Concat([]string{"journalctl", "--boot", "--lines=15", "--no-pager"}, journalArgs)...)...)
	return hung(units, cause, "\n"+strings.TrimSpace(journal)), true
}
