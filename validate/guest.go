package validate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/slots"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

// secondBoot follows the IDs of the checks after the reboot.
const secondBoot = "second-boot"

func (t trial) guestSpec() qemu.Spec {
	g := t.Guest
	if len(g.PassThrough) > 0 {
		g.MemoryMiB = cmp.Or(g.MemoryMiB, 16<<10) // CUDA and NCCL do not fit into the usual guest
	}
	spec := qemu.Spec{
		Disk: t.disk, Format: t.format, Console: t.console,
		CPUs: g.CPUs, MemoryMiB: g.MemoryMiB, Emulate: g.Emulate, PassThrough: g.PassThrough, SecureBoot: t.secureBoot(),
	}
	for _, c := range t.certificates {
		spec.OwnerKeys = append(spec.OwnerKeys, c.Raw)
	}
	if t.rehearse {
		spec.StandIn = &nvSwitch
	}
	return spec
}

func (t trial) secureBoot() bool { return t.Guest.SecureBoot || len(t.certificates) > 0 }

// inGuest gives a second try to an emulated guest that failed after one of its own time limits ran out, since a busy
// host can cause that in a sound image. The second guest's clock ignores the host's load, and its word is final.
func (t trial) inGuest(ctx context.Context) (evidence, error) {
	release, err := slots.Take(ctx, func() { t.Progress("waiting for a free core") })
	if err != nil {
		return evidence{}, err
	}
	defer release()
	for spec := t.guestSpec(); ; spec.OwnClock = true {
		guest, err := qemu.Start(ctx, spec)
		if err != nil {
			return evidence{}, err
		}
		found, err := t.watch(ctx, guest)
		guest.Stop()
		if err != nil || guest.KVM || spec.OwnClock || !found.blamesATimeOut(readConsole(t.console)) {
			return found, err
		}
		t.Progress("something timed out in the guest, which a busy host can cause; trying again with a clock that waits for the host")
	}
}

func (e evidence) failures() []report.Check {
	return slices.DeleteFunc(slices.Concat(e.gate, e.probe.Checks), func(c report.Check) bool { return !failed(c) })
}

var systemdTimeOut = regexp.MustCompile(`Timed out waiting for device|Failed with result '(timeout|watchdog)'`)

func (e evidence) blamesATimeOut(c console) bool {
	return slices.ContainsFunc(e.failures(), func(check report.Check) bool {
		return systemdTimeOut.MatchString(check.Evidence) || check.Name() == bootID && slices.ContainsFunc(c.lines, systemdTimeOut.MatchString)
	})
}

func (t trial) watch(outer context.Context, guest *qemu.Guest) (evidence, error) {
	ctx, cancel := guest.While(outer)
	defer cancel()
	ctx, stopWatching := watchConsole(ctx, t.console)
	defer stopWatching()

	found, err := t.tryBoots(ctx, guest)
	// What went wrong in the guest says nothing about the image if the host or the user ended it.
	if cause := context.Cause(ctx); outer.Err() != nil || errors.Is(cause, qemu.ErrHost) {
		return evidence{}, cause
	}
	return found, err
}

func (t trial) tryBoots(ctx context.Context, guest *qemu.Guest) (evidence, error) {
	first, m, err := t.tryBoot(ctx, guest, nil)
	if m != nil {
		defer m.Close()
	}
	if err != nil || !t.Guest.Reboot || first.probe.Schema == 0 || len(first.failures()) > 0 {
		return first, err
	}
	second, m, err := t.tryBoot(ctx, guest, m)
	if m != nil {
		defer m.Close()
	}
	first.gate = append(first.gate, at(secondBoot, second.gate)...)
	if second.probe.Schema != 0 {
		first.probe.Checks = append(first.probe.Checks, at(secondBoot, withGaps(second.probe.Checks, t.requirements))...)
		if second.probe.Verdict != report.Passed {
			first.probe.Verdict, first.probe.Level, first.probe.Missing = second.probe.Verdict, second.probe.Level, second.probe.Missing
		}
	}
	return first, err
}

// tryBoot checks the guest's first boot or, given a login from that one, its next. The new login is nil if there is none.
func (t trial) tryBoot(ctx context.Context, guest *qemu.Guest, earlier *machine) (evidence, *machine, error) {
	m, boot := t.boot(ctx, guest, earlier)
	if m == nil {
		return evidence{gate: []report.Check{boot}}, nil, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.ProbeTimeout, timeout(t.ProbeTimeout))
	defer cancel()
	gate := []report.Check{boot}
	if t.secureBoot() {
		gate = append(gate, t.checkSecureBoot(ctx, m))
	}
	if t.rehearse {
		gate = append(gate, checkRehearsal(ctx, m))
	}
	found, err := t.runProbe(ctx, m)
	found.gate = append(gate, found.gate...)
	return found, m, err
}

// boot waits until the guest has started up. If it has not, there is no machine, and the check says why.
func (t trial) boot(outer context.Context, guest *qemu.Guest, earlier *machine) (*machine, report.Check) {
	cpu := "an emulated CPU"
	if guest.KVM {
		cpu = "KVM"
	}
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(outer, t.BootTimeout, timeout(t.BootTimeout))
	defer cancel()
	activity, earlierID := "booting with "+cpu, ""
	if earlier != nil {
		activity = "re" + activity
		var err error
		if earlierID, err = earlier.reboot(ctx); err != nil {
			return nil, bootFailure(err, readConsole(t.console), time.Now())
		}
	}
	defer t.announce(activity, func() string { return readConsole(t.console).last(1) })()

	m, err := loginAfter(ctx, guest, earlierID)
	if err != nil {
		return nil, bootFailure(err, readConsole(t.console), time.Now())
	}
	if err := m.awaitStartUp(ctx); err != nil {
		defer m.Close()
		if check, ok := m.stuckUnits(outer, err); ok {
			check.Evidence += readConsole(t.console).whereabouts()
			return nil, check
		}
		return nil, bootFailure(err, readConsole(t.console), time.Now())
	}
	return m, report.Check{ID: bootID, Status: report.Pass, Evidence: fmt.Sprintf(
		"the image started through its own boot loader and took a login, in %.0f s with %s", time.Since(began).Seconds(), cpu)}
}

// loginAfter logs in to another boot than the earlier one, which may still answer while it shuts down.
func loginAfter(ctx context.Context, guest *qemu.Guest, earlierID string) (*machine, error) {
	for {
		login, err := guest.Connect(ctx)
		if err != nil {
			return nil, err
		}
		m := &machine{Machine: login, user: qemu.User, throwaway: true}
		if earlierID == "" {
			return m, nil
		}
		brief, cancel := context.WithTimeout(ctx, lastWords)
		id, err := m.Output(brief, "cat", bootIDFile)
		cancel()
		if err == nil && id != earlierID {
			return m, nil
		}
		m.Close()
		time.Sleep(time.Second)
	}
}
