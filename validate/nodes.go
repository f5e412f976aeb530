package validate

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
)

// member is a node that has been confirmed to run the candidate.
type member struct {
	node
	*machine
	bootID string
}

func (t trial) onNodes(ctx context.Context) (found evidence, err error) {
	var members []member
	for _, address := range t.Nodes.Addresses {
		m, err := t.join(ctx, address)
		if err != nil {
			return evidence{}, err
		}
		defer m.Close()
		members = append(members, m)
	}
	switch {
	case len(members) == 1:
		found, err = t.runProbe(ctx, members[0].machine)
	case members[0].bootID == members[1].bootID:
		err = exit.With(exit.Usage, fmt.Errorf("%s and %s are the same machine, so nothing would cross the fabric",
			members[0].name(), members[1].name()))
	default:
		found, err = t.probePair(ctx, members)
	}
	if ctx.Err() != nil {
		return evidence{}, context.Cause(ctx)
	}
	return found, err
}

// join logs in to a node and confirms what it runs. A node that fails here says nothing about the image.
func (t trial) join(ctx context.Context, address string) (m member, err error) {
	if m.node, err = parseNode(address); err != nil {
		return member{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.BootTimeout, timeout(t.BootTimeout))
	defer cancel()
	defer t.announce("confirming that "+m.name()+" runs the candidate", func() string { return "" })()
	if m.machine, err = t.Nodes.login(ctx, m.node); err != nil {
		return member{}, err
	}
	if err = t.confirm(ctx, m); err == nil {
		m.bootID, err = m.Output(ctx, "cat", path.Join(t.root, bootIDFile))
	}
	if err == nil {
		err = m.awaitStartUp(ctx)
	}
	if err != nil {
		m.Close()
		return member{}, exit.With(exit.Incomplete, fmt.Errorf("%s: %w", m.name(), err))
	}
	return m, nil
}

// confirm compares manifests, which hold an id that no other build has.
func (t trial) confirm(ctx context.Context, m member) error {
	if _, err := m.Output(ctx, m.asRoot("true")...); err != nil {
		return fmt.Errorf("%w\nLog in as root, or as a user whom sudo asks for no password.", err)
	}
	result, err := m.Run(ctx, "cat", path.Join(t.root, manifest.Path))
	if err != nil || bytes.Equal(result.Stdout, t.manifest) {
		return err
	}
	has := "it has no readable " + manifest.Path
	if other, err := manifest.Parse(result.Stdout); err == nil {
		has = "it has another manifest, of build " + other.BuildID
	}
	return exit.With(exit.Host, fmt.Errorf("the node does not run the candidate: %s\nInstall the candidate's image on it, and boot that.", has))
}

// probePair checks each node in full, with the other as its peer.
func (t trial) probePair(ctx context.Context, pair []member) (evidence, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.ProbeTimeout, timeout(t.ProbeTimeout))
	defer cancel()
	token := []byte(rand.Text())
	var kits []kit
	for _, m := range pair {
		k := t.newKit(m.machine)
		defer t.remove(ctx, k)
		err := t.send(ctx, k)
		if err == nil {
			err = k.Send(ctx, remote.File{Path: k.path(tokenFile), Data: token, Mode: 0o600})
		}
		if err != nil {
			return t.probeFailure(fmt.Errorf("%s: %w", m.name(), err)), nil
		}
		kits = append(kits, k)
	}
	var all evidence
	for i, m := range pair {
		peer, peerHost := pair[1-i], pair[1-i].host
		if len(t.Nodes.PeerHosts) > 0 {
			peerHost = t.Nodes.PeerHosts[1-i]
		}
		stop := t.announce("running the probe on "+m.name()+", with "+peer.name()+" as its peer", func() string { return "" })
		found, err := t.checkWithPeer(ctx, kits[i], kits[1-i], peerHost)
		stop()
		if err != nil {
			return evidence{}, err
		}
		all.gate = append(all.gate, at(m.name(), found.gate)...)
		all.probe.Checks = append(all.probe.Checks, at(m.name(), withGaps(found.probe.Checks, t.requirements))...)
	}
	return all, nil
}

// withGaps marks what one node or boot left out, so that the other's result cannot stand in for it.
func withGaps(checks []report.Check, requirements []report.Requirement) []report.Check {
	for _, req := range requirements {
		ran := slices.ContainsFunc(checks, func(c report.Check) bool { return c.Name() == req.ID })
		if !ran && req.NotApplicable == "" && req.Level != report.Inspected {
			checks = append(checks, report.Check{ID: req.ID, Status: report.Skip, Evidence: "it did not run"})
		}
	}
	return checks
}

// at puts the name of a node or a boot into the IDs of its checks: "dma-buf/gpu0" becomes "dma-buf/gpu0@node1".
func at(node string, checks []report.Check) []report.Check {
	for i, c := range checks {
		if !strings.Contains(c.ID, "/") {
			checks[i].ID += "/"
		}
		checks[i].ID += "@" + node
	}
	return checks
}
