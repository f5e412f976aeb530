package azure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

const attemptID = "attempt"

// outcome is what came of one attempt. With an obstacle, nothing was learned about the image.
type outcome struct {
	validate.Evidence
	obstacle error
}

// try goes from place to place until the image has had a fair trial on a size.
func (a *trial) try(ctx context.Context, gate validate.Gate, c course) (validate.Evidence, error) {
	var history []report.Check
	note := func(cause, text string) {
		a.client.Say(text)
		history = append(history, report.Check{
			ID: fmt.Sprintf("%s/%d", attemptID, len(history)+1), Status: report.Warn, Cause: cause, Fault: report.Host, Evidence: text,
			Fix: "nothing in the image; list more locations, or use a capacity reservation",
		})
	}
	withHistory := func(found validate.Evidence, left error) validate.Evidence {
		return validate.Evidence{Gate: slices.Concat(history, found.Gate), Probe: found.Probe, Left: left}
	}
	for _, reason := range c.reasons {
		note("no-capacity", reason.Error())
	}
	gaveUp := "Azure had no VM to give"
	for orders, spent := c.orders, 0; len(orders) > 0; {
		o := orders[0]
		where := strings.TrimSuffix(fmt.Sprintf("%s in %s, zone %s", o.Size.Name, o.Size.Location, o.Zone), ", zone ")
		out := a.attempt(ctx, gate, c, o, len(history)+1, where)
		if ctx.Err() != nil {
			return validate.Evidence{}, errors.Join(context.Cause(ctx), out.Left)
		}
		switch err := out.obstacle; {
		case err == nil:
			r := gate.Judge(out.Evidence)
			if spent++; exit.Of(r.Err()) != exit.Host || spent >= a.MaxAttempts || out.Left != nil {
				history = append(history, report.Check{ID: fmt.Sprintf("%s/%d", attemptID, len(history)+1), Status: report.Pass, Evidence: "tried on " + where})
				return withHistory(out.Evidence, out.Left), nil //nolint:nilerr // what is left goes with the evidence, which has to be stored
			}
			note("bad-host", fmt.Sprintf("%s was a bad host: %v", where, r.Err()))
		case errors.Is(err, azure.ErrSpent), validate.TimedOut(err):
			gaveUp, orders = err.Error(), nil
		case errors.Is(err, azure.ErrNoQuota):
			note("no-quota", fmt.Sprintf("%s: %v", where, err))
			orders = slices.DeleteFunc(slices.Clone(orders), func(other azure.Order) bool { return other.Size.Location == o.Size.Location })
		case errors.Is(err, azure.ErrNoCapacity):
			note("no-capacity", fmt.Sprintf("%s: %v", where, err))
			orders = orders[1:]
		case errors.Is(err, azure.ErrEvicted):
			note("evicted", fmt.Sprintf("%s: %v", where, err))
			if spent++; spent >= a.MaxAttempts {
				gaveUp, orders = fmt.Sprintf("none of %d attempts kept its VM", spent), nil
			}
		default:
			return validate.Evidence{}, errors.Join(err, out.Left)
		}
		if out.Left != nil {
			return withHistory(notTried("an earlier attempt's resources could not be removed"), out.Left), nil //nolint:nilerr // as above
		}
	}
	return withHistory(notTried(gaveUp), nil), nil
}

func notTried(reason string) validate.Evidence {
	return validate.Evidence{Gate: []report.Check{{ID: validate.BootID, Status: report.Skip, Evidence: reason}}}
}

// attempt gets fresh VMs, and deletes them the moment that they have said what they can.
func (a *trial) attempt(ctx context.Context, gate validate.Gate, c course, o azure.Order, number int, where string) (out outcome) {
	count := len(o.Consoles)
	// Replicating takes long, so it is not begun for a region that has no quota, and does not count as GPU time.
	err := a.client.CheckQuota(ctx, o)
	if errors.Is(err, azure.ErrNoQuota) && o.Size.GPUs > 0 && a.client.Shared(a.budget()) {
		err = nil // another cell's VMs may hold it, and Azure will say if they still do when it is our turn
	}
	if err == nil {
		err = a.replicate(ctx, o.Size.Location)
	}
	if err != nil {
		return outcome{obstacle: err}
	}
	life := a.job.BootTimeout + a.job.ProbeTimeout
	limit := error(validate.Timeout(life))
	if o.Size.GPUs > 0 {
		lease, err := a.client.Lease(ctx, a.budget(), count, life)
		if err != nil {
			return outcome{obstacle: err}
		}
		defer func() { out.Left = errors.Join(out.Left, lease.Return()) }()
		if lease.Time < life {
			life, limit = lease.Time, fmt.Errorf("%w\nRaise max_gpu_minutes.", azure.ErrSpent)
		}
		// A cell that was killed has given up its turn, and not its VMs.
		a.client.Reclaim(ctx)
	}
	run, err := a.client.Begin(ctx, a.Workspace, o.Size.Location, life)
	if err != nil {
		return outcome{obstacle: err}
	}
	defer func() { out.Left = run.Close(ctx) }()
	ctx, cancel := context.WithTimeoutCause(ctx, life, limit)
	defer cancel()

	o.Consoles = nil
	for i := range count {
		console, err := a.job.Console(c.target, fmt.Sprintf("-%d%c", number, 'a'+i))
		if err != nil {
			return outcome{obstacle: err}
		}
		o.Consoles = append(o.Consoles, console)
	}
	a.client.Say(fmt.Sprintf("starting %d × %s from %s", count, where, o.Source.Name))
	vms, err := run.Launch(ctx, o)
	if err != nil {
		return outcome{obstacle: err}
	}
	out.Evidence, out.obstacle = a.examine(ctx, gate, vms, o.SecureBoot)
	return out
}

func (a *trial) budget() azure.Budget {
	return azure.Budget{Name: a.Budget, VMs: a.MaxGPUVMs, Time: time.Duration(a.MaxGPUMinutes) * time.Minute}
}

func (a *trial) examine(ctx context.Context, gate validate.Gate, vms []*azure.VM, secureBoot bool) (validate.Evidence, error) {
	setup := validate.Setup{SecureBoot: secureBoot}
	for i, vm := range vms {
		var stop func()
		ctx, stop = vm.Watch(ctx)
		defer stop()
		setup.Machines = append(setup.Machines, a.machine(fmt.Sprint("vm", i+1), vm))
	}
	found, err := gate.Examine(ctx, setup)
	if cause := context.Cause(ctx); err == nil && !validate.TimedOut(cause) {
		err = cause
	}
	if err != nil || len(found.Failures()) == 0 {
		return found, err
	}
	// A VM that Azure took away looks just like an image that died.
	ctx, cancel := validate.Afterwards(ctx)
	defer cancel()
	for _, vm := range vms {
		_ = vm.SaveConsole(ctx) // the file has all but its last lines already
		if err := vm.Lost(ctx); err != nil {
			return validate.Evidence{}, err
		}
	}
	return found, nil
}

var errBuildHostKey = errors.New("the VM has the build VM's host key")

func (a *trial) machine(name string, vm *azure.VM) validate.Machine {
	loggedIn := false
	return validate.Machine{
		Name: name, PeerHost: vm.Private, User: azure.User, How: "on Azure's VM " + vm.Name, Console: vm.Console,
		Connect: func(ctx context.Context) (*remote.Machine, error) {
			login, err := vm.Connect(ctx)
			if loggedIn = err == nil; loggedIn && ssh.FingerprintSHA256(vm.HostKey) == a.candidate.Azure.BuildHostKey {
				login.Close()
				return nil, fmt.Errorf("%w %s", errBuildHostKey, a.candidate.Azure.BuildHostKey)
			}
			return login, err
		},
		Explain: func(ctx context.Context, err error) (report.Check, error) {
			switch {
			case errors.Is(err, errBuildHostKey):
				return validate.ImageFault(validate.BootID, "leftover-key", err.Error(), "seal the image last, and let cloud-init make new keys"), nil
			case loggedIn:
				return vmFailure(err, nil, validate.ReadConsole(vm.Console)), nil
			case !validate.TimedOut(err) && !errors.As(err, new(validate.DeadEnd)) && !errors.Is(err, azure.ErrNotProvisioned):
				return report.Check{}, err
			}
			ctx, cancel := validate.Afterwards(ctx)
			defer cancel()
			unread := vm.SaveConsole(ctx)
			return vmFailure(err, unread, validate.ReadConsole(vm.Console)), nil
		},
	}
}

// vmFailure blames the image only where the serial log or Azure does.
func vmFailure(err, unread error, c validate.Console) report.Check {
	skip := func(format string, args ...any) report.Check {
		return report.Check{ID: validate.BootID, Status: report.Skip, Evidence: fmt.Sprintf(format, args...)}
	}
	check := validate.BootFailure(err, c, time.Now())
	_, dead := c.DeadEnd()
	switch {
	case check.Cause == "root-not-mounted":
		check.Fix = "put `use \"azure\" {}` into the stack, so that the initramfs has the Hyper-V and NVMe drivers"
	case dead:
	case errors.Is(err, azure.ErrNotProvisioned) || check.Cause == "login-failed" && !errors.Is(err, azure.ErrUnreachable):
		return validate.ImageFault(validate.BootID, "not-provisioned", err.Error()+c.Tail(),
			"the image needs sshd, a DHCP client, udf, and cloud-init with the Azure data source, printing its host keys on ttyS0")
	case errors.Is(err, azure.ErrUnreachable):
		return skip("%v\nIf allowed_inbound_ip_addresses has this host's address, the image runs no sshd.%s", err, c.Whereabouts())
	case unread != nil:
		return skip("%v, and the serial log could not be read: %v", err, unread)
	case len(c.Lines) == 0:
		return skip("%v, and the serial log is empty: Azure had not started the VM, or the image has no console on ttyS0", err)
	}
	return check
}
