package validate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

const attemptID = "attempt"

// outcome is what came of one attempt. With an obstacle, nothing was learned about the image.
type outcome struct {
	evidence
	obstacle error
	// left names what could not be removed afterwards.
	left error
}

// try goes from place to place until the image has had a fair trial on a size. The report is empty if it cannot be
// made. It may come with an error.
func (a *azureTrial) try(ctx context.Context, c course) (report.Report, error) {
	var history []report.Check
	note := func(cause, text string) {
		a.Progress(text)
		history = append(history, report.Check{
			ID: fmt.Sprintf("%s/%d", attemptID, len(history)+1), Status: report.Warn, Cause: cause, Fault: report.Host, Evidence: text,
			Fix: "nothing in the image; list more locations, or use a capacity reservation",
		})
	}
	judge := func(found evidence) report.Report {
		checks := slices.Concat(history, found.gate, withInspection(found.probe.Checks, a.candidate.Inspection))
		return Judge(a.promises, a.candidate.Subject(c.target), checks, c.require)
	}
	for _, reason := range c.reasons {
		note("no-capacity", reason.Error())
	}
	gaveUp := "Azure had no VM to give"
	for orders, spent := c.orders, 0; len(orders) > 0; {
		o := orders[0]
		where := strings.TrimSuffix(fmt.Sprintf("%s in %s, zone %s", o.Size.Name, o.Size.Location, o.Zone), ", zone ")
		out := a.attempt(ctx, c, o, len(history)+1, where)
		if ctx.Err() != nil {
			return report.Report{}, errors.Join(context.Cause(ctx), out.left)
		}
		switch err := out.obstacle; {
		case err == nil:
			r := judge(out.evidence)
			if spent++; exit.Of(r.Err()) != exit.Host || spent >= a.MaxAttempts || out.left != nil {
				history = append(history, report.Check{ID: fmt.Sprintf("%s/%d", attemptID, len(history)+1), Status: report.Pass, Evidence: "tried on " + where})
				return judge(out.evidence), out.left
			}
			note("bad-host", fmt.Sprintf("%s was a bad host: %v", where, r.Err()))
		case errors.Is(err, azure.ErrSpent), timedOut(err):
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
			return report.Report{}, errors.Join(err, out.left)
		}
		if out.left != nil {
			return judge(notTried("an earlier attempt's resources could not be removed")), out.left
		}
	}
	return judge(notTried(gaveUp)), nil
}

func notTried(reason string) evidence {
	return evidence{gate: []report.Check{{ID: bootID, Status: report.Skip, Evidence: reason}}}
}

// attempt gets fresh VMs, and deletes them the moment that they have said what they can.
func (a *azureTrial) attempt(ctx context.Context, c course, o azure.Order, number int, where string) (out outcome) {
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
	life := a.BootTimeout + a.ProbeTimeout
	limit := error(timeout(life))
	if o.Size.GPUs > 0 {
		lease, err := a.client.Lease(ctx, a.budget(), count, life)
		if err != nil {
			return outcome{obstacle: err}
		}
		defer func() { out.left = errors.Join(out.left, lease.Return()) }()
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
	defer func() { out.left = run.Close(ctx) }()
	ctx, cancel := context.WithTimeoutCause(ctx, life, limit)
	defer cancel()

	o.Consoles = nil
	for i := range count {
		o.Consoles = append(o.Consoles, filepath.Join(a.candidate.Dir, fmt.Sprintf("console-%s-%d%c.log", FileName(c.target), number, 'a'+i)))
		if err := setAside(o.Consoles[i]); err != nil {
			return outcome{obstacle: err}
		}
	}
	a.Progress(fmt.Sprintf("starting %d × %s from %s", count, where, o.Source.Name))
	vms, err := run.Launch(ctx, o)
	if err != nil {
		return outcome{obstacle: err}
	}
	t := a.trial
	t.Require, t.profile, t.console = c.require, c.profile, vms[0].Console
	out.evidence, out.obstacle = a.onVMs(ctx, t, vms, o.SecureBoot)
	return out
}

func (a *azureTrial) budget() azure.Budget {
	return azure.Budget{Name: a.Budget, VMs: a.MaxGPUVMs, Time: time.Duration(a.MaxGPUMinutes) * time.Minute}
}

func (a *azureTrial) onVMs(ctx context.Context, t trial, vms []*azure.VM, secureBoot bool) (evidence, error) {
	outer := ctx
	for _, vm := range vms {
		var stop func()
		ctx, stop = vm.Watch(ctx)
		defer stop()
		ctx, stop = watchConsole(ctx, vm.Console)
		defer stop()
	}
	found, err := a.examine(ctx, t, vms, secureBoot)
	if err != nil {
		return evidence{}, err
	}
	if cause := context.Cause(ctx); cause != nil && !timedOut(cause) && !errors.As(cause, new(deadEnd)) {
		return evidence{}, cause
	}
	if !slices.ContainsFunc(slices.Concat(found.gate, found.probe.Checks), failed) {
		return found, nil
	}
	// A VM that Azure took away looks just like an image that died.
	last, cancel := context.WithTimeout(context.WithoutCancel(outer), lastWords)
	defer cancel()
	for _, vm := range vms {
		_ = vm.SaveConsole(last) // the file has all but its last lines already
		if err := vm.Lost(last); err != nil {
			return evidence{}, err
		}
	}
	return found, nil
}

func (a *azureTrial) examine(ctx context.Context, t trial, vms []*azure.VM, secureBoot bool) (found evidence, err error) {
	booting, cancel := context.WithTimeoutCause(ctx, t.BootTimeout, timeout(t.BootTimeout))
	defer cancel()
	var members []member
	for i, vm := range vms {
		m, boot, err := a.bootVM(booting, ctx, t, vm)
		if err != nil {
			return evidence{}, err
		}
		checks, name := []report.Check{boot}, fmt.Sprint("vm", i+1)
		if m != nil {
			defer m.Close()
			members = append(members, member{node: node{host: name, port: "22"}, machine: m})
			t.Nodes.PeerHosts = append(t.Nodes.PeerHosts, vm.Private)
		}
		if m != nil && secureBoot {
			checks = append(checks, t.checkSecureBoot(booting, m))
		}
		if len(vms) > 1 {
			checks = at(name, checks)
		}
		if found.gate = append(found.gate, checks...); m == nil {
			return found, nil
		}
	}
	gate := found.gate
	if len(members) == 1 {
		found, err = t.runProbe(ctx, members[0].machine)
	} else {
		found, err = t.probePair(ctx, members)
	}
	found.gate = append(gate, found.gate...)
	return found, err
}

// bootVM waits until the VM has started up. If it has not, there is no machine, and the check says why.
func (a *azureTrial) bootVM(ctx, outer context.Context, t trial, vm *azure.VM) (*machine, report.Check, error) {
	began := time.Now()
	defer t.announce("booting "+vm.Name, func() string { return readConsole(vm.Console).last(1) })()
	login, err := vm.Connect(ctx)
	if err != nil {
		if !timedOut(err) && !errors.As(err, new(deadEnd)) && !errors.Is(err, azure.ErrNotProvisioned) {
			return nil, report.Check{}, err
		}
		last, cancel := context.WithTimeout(context.WithoutCancel(outer), lastWords)
		defer cancel()
		unread := vm.SaveConsole(last)
		return nil, vmFailure(err, unread, readConsole(vm.Console)), nil
	}
	m := &machine{Machine: login, user: azure.User, throwaway: true}
	check := report.Check{ID: bootID, Status: report.Pass}
	if err := m.awaitStartUp(ctx); err != nil {
		var stuck bool
		if check, stuck = m.stuckUnits(outer, err); !stuck {
			check = vmFailure(err, nil, readConsole(vm.Console))
		}
	} else if fingerprint := ssh.FingerprintSHA256(vm.HostKey); fingerprint == a.candidate.Azure.BuildHostKey {
		check = imageFault(bootID, "leftover-key", "the VM has the build VM's host key "+fingerprint, "seal the image last, and let cloud-init make new keys")
	}
	if check.Status != report.Pass {
		m.Close()
		return nil, check, nil
	}
	check.Evidence = fmt.Sprintf("%s started on Azure and took a login, in %.0f s", a.id.Short(), time.Since(began).Seconds())
	return m, check, nil
}

// vmFailure blames the image only where the serial log or Azure does.
func vmFailure(err, unread error, c console) report.Check {
	tail := "\nThe console ends with:\n" + c.last(15) + c.whereabouts()
	skip := func(format string, args ...any) report.Check {
		return report.Check{ID: bootID, Status: report.Skip, Evidence: fmt.Sprintf(format, args...)}
	}
	check := bootFailure(err, c, time.Now())
	_, dead := c.deadEnd()
	switch {
	case check.Cause == "root-not-mounted":
		check.Fix = "put `use \"azure\" {}` into the stack, so that the initramfs has the Hyper-V and NVMe drivers"
	case dead:
	case errors.Is(err, azure.ErrNotProvisioned) || check.Cause == "login-failed" && !errors.Is(err, azure.ErrUnreachable):
		return imageFault(bootID, "not-provisioned", err.Error()+tail,
			"the image needs sshd, a DHCP client, udf, and cloud-init with the Azure data source, printing its host keys on ttyS0")
	case errors.Is(err, azure.ErrUnreachable):
		return skip("%v\nIf allowed_inbound_ip_addresses has this host's address, the image runs no sshd.%s", err, c.whereabouts())
	case unread != nil:
		return skip("%v, and the serial log could not be read: %v", err, unread)
	case len(c.lines) == 0:
		return skip("%v, and the serial log is empty: Azure had not started the VM, or the image has no console on ttyS0", err)
	}
	return check
}
