package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
)

func (s *system) nics() []node.NIC {
	if s.access == atRest {
		return nil
	}
	return node.NICs(s.root)
}

func (s *system) ports() (all []node.Port) {
	for _, n := range s.nics() {
		all = append(all, n.Ports(s.root)...)
	}
	return all
}

// portName always has the port's number.
func portName(p node.Port) string { return fmt.Sprint(p.Device, ":", p.Number) }

// checkNICs opens each device as libibverbs would. A container is often given only some of them.
func (s *system) checkNICs() []report.Check {
	const id = "rdma-devices"
	nics := s.nics()
	var closed []string
	for _, n := range nics {
		if err := s.openNIC(n); err != nil {
			closed = append(closed, fmt.Sprintf("%s (%v)", n.Device, err))
		}
	}
	switch {
	case len(nics) == 0:
		return nil
	case len(closed) > 0:
		return one(failIf(len(closed) == len(nics), cause.RDMADeviceNotOpenable.Fail(id, "in sysfs and not usable: %s", some(closed))))
	}
	return one(pass(id, "each of %d RDMA devices opens", len(nics)))
}

func (s *system) openNIC(n node.NIC) error {
	file := n.File(s.root)
	if file == "" {
		return errors.New("no uverbs device belongs to it")
	}
	file, err := s.job.root.HostPath(file)
	if err != nil || s.access != live {
		return err
	}
	f, err := os.OpenFile(file, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// checkPorts fails only where no port is up, since healthy nodes have unused ones.
func (s *system) checkPorts() []report.Check {
	const id = "ports"
	ports := s.ports()
	var down []string
	for _, p := range ports {
		if p.Active() {
			continue
		}
		why := p.Physical
		if p.Unmanaged {
			why = "the link is up, and no subnet manager has seen it"
		}
		down = append(down, fmt.Sprintf("%s is %s (%s)", portName(p), p.State, why))
	}
	switch {
	case len(ports) == 0:
		return nil
	case len(down) == len(ports):
		return one(cause.PortNotActive.Fail(id, "no port is active: %s", some(down)))
	}
	return one(pass(id, "%s", strings.TrimSuffix(fmt.Sprintf("%d of %d ports are active; %s", len(ports)-len(down), len(ports), some(down)), "; ")))
}

// gidFlaw says what keeps a GID from working across a routed fabric, and whether it is unusable on any.
func gidFlaw(gid node.GID) (flaw string, empty bool) {
	switch {
	case !gid.Address.IsValid():
		return "empty", true
	case gid.Kind != node.RoCEv2:
		return "RoCE v1", false
	case gid.Address.IsLinkLocalUnicast() && !gid.Address.Is4In6():
		return "link-local", false
	}
	return "", false
}

// routableGID is the lowest index of a RoCE v2 entry with a real address, or -1.
func (s *system) routableGID(p node.Port) int {
	for gid := range p.GIDs(s.root) {
		if flaw, _ := gidFlaw(gid); flaw == "" {
			return gid.Index
		}
	}
	return -1
}

// rocePorts are the active Ethernet ports, unless the node's fabric is InfiniBand and they are only its front end.
func (s *system) rocePorts() []node.Port {
	active := slices.DeleteFunc(s.ports(), func(p node.Port) bool { return !p.Active() })
	if slices.ContainsFunc(active, func(p node.Port) bool { return p.LinkLayer != node.Ethernet }) {
		return nil
	}
	return active
}

func (s *system) checkGIDs() []report.Check {
	var findings []report.Check
	for _, p := range s.rocePorts() {
		id, good := "gids/"+portName(p), s.routableGID(p)
		if good < 0 {
			findings = append(findings, cause.WrongGIDIndex.By(report.Host).Warn(id, "%s has no IP address, and so no routable GID", cmp.Or(p.Netdev, portName(p))))
			continue
		}
		for _, variable := range []string{"NCCL_IB_GID_INDEX", "NVSHMEM_IB_GID_INDEX", "UCX_IB_GID_INDEX"} {
			index, err := strconv.Atoi(s.job.settings[variable])
			if flaw, empty := gidFlaw(p.GIDAt(s.root, index)); err == nil && index >= 0 && flaw != "" {
				findings = append(findings, failIf(empty, cause.WrongGIDIndex.Fail(id, "%s is %d, and that GID is %s; %d is routable", variable, index, flaw, good)))
			}
		}
	}
	return findings
}

// checkRails is a hint: only a transfer between two nodes shows what the fabric routes.
func (s *system) checkRails(ctx context.Context) []report.Check {
	const id = "rails"
	ports := s.rocePorts()
	if len(ports) < 2 || s.access != live {
		return nil
	}
	var routes []struct{ Type, Dst, Gateway, Dev string }
	output, err := command(ctx, "ip", "-json", "-4", "route", "show", "table", "all")
	if err = cmp.Or(err, json.Unmarshal([]byte(output), &routes)); err != nil {
		return one(unknown(id, err))
	}
	subnets, routed := map[string]string{}, map[string]bool{}
	for _, r := range routes {
		if r.Gateway != "" {
			routed[r.Dev] = true
		} else if r.Type == "" {
			subnets[r.Dev] = r.Dst
		}
	}
	var isolated []string
	for _, p := range ports {
		if subnet := subnets[p.Netdev]; subnet != "" && !routed[p.Netdev] && !slices.Contains(isolated, subnet) {
			isolated = append(isolated, subnet)
		}
	}
	if len(isolated) > 1 {
		return one(cause.RailsNotRouted.Warn(id, "the NICs on %s have no route beyond their own subnets", some(isolated)))
	}
	return nil
}
