package check

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// nic is an RDMA device. A software one has neither an address nor a driver.
type nic struct{ name, dir, address, driver string }

func (s *system) nics() []nic {
	if s.access == atRest {
		return nil
	}
	var all []nic
	for _, dir := range s.root.Glob("/sys/class/infiniband/*") {
		n := nic{name: path.Base(dir), dir: dir, driver: "software"}
		if driver := s.root.Link(dir + "/device/driver"); driver != "" {
			device, _ := s.root.Resolve(dir + "/device")
			n.address, n.driver = path.Base(device), path.Base(driver)
		}
		all = append(all, n)
	}
	return all
}

type port struct {
	device, name, dir, state, netdev string
	ethernet                         bool
}

func (p port) active() bool { return strings.HasSuffix(p.state, ": ACTIVE") }

func (s *system) ports() []port {
	var all []port
	for _, n := range s.nics() {
		for _, dir := range s.root.Glob(n.dir + "/ports/*") {
			all = append(all, port{
				device: n.name, name: n.name + ":" + path.Base(dir), dir: dir, state: s.root.Value(dir + "/state"),
				netdev: s.root.Value(dir + "/gid_attrs/ndevs/0"), ethernet: s.root.Value(dir+"/link_layer") == "Ethernet",
			})
		}
	}
	return all
}

// checkNICs opens each device as libibverbs would. A container is often given only some of them.
func (s *system) checkNICs() []report.Check {
	const id = "rdma-devices"
	nics := s.nics()
	var closed []string
	for _, n := range nics {
		if err := s.openNIC(n); err != nil {
			closed = append(closed, fmt.Sprintf("%s (%v)", n.name, err))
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

func (s *system) openNIC(n nic) error {
	for _, dir := range s.root.Glob("/sys/class/infiniband_verbs/uverbs*") {
		if s.root.Value(dir+"/ibdev") != n.name {
			continue
		}
		node, err := s.job.root.HostPath("/dev/infiniband/" + path.Base(dir))
		if err != nil || s.access != live {
			return err
		}
		f, err := os.OpenFile(node, os.O_RDWR, 0)
		if err != nil {
			return err
		}
		return f.Close()
	}
	return errors.New("no uverbs device belongs to it")
}

// checkPorts fails only where no port is up, since healthy nodes have unused ones.
func (s *system) checkPorts() []report.Check {
	const id = "ports"
	ports := s.ports()
	var down []string
	for _, p := range ports {
		if p.active() {
			continue
		}
		why := s.root.Value(p.dir + "/phys_state")
		if !p.ethernet && strings.HasSuffix(why, "LinkUp") && s.root.Value(p.dir+"/sm_lid") == "0x0" {
			why = "the link is up, and no subnet manager has seen it"
		}
		down = append(down, fmt.Sprintf("%s is %s (%s)", p.name, p.state, why))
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
func (s *system) gidFlaw(p port, index int) (flaw string, empty bool) {
	gid, err := netip.ParseAddr(s.root.Value(fmt.Sprint(p.dir, "/gids/", index)))
	switch {
	case err != nil || gid.IsUnspecified():
		return "empty", true
	case s.root.Value(fmt.Sprint(p.dir, "/gid_attrs/types/", index)) != "RoCE v2":
		return "RoCE v1", false
	case gid.IsLinkLocalUnicast() && !gid.Is4In6():
		return "link-local", false
	}
	return "", false
}

// routableGID is the lowest index of a RoCE v2 entry with a real address, or -1.
func (s *system) routableGID(p port) int {
	for index := range len(s.root.Glob(p.dir + "/gids/*")) {
		if flaw, _ := s.gidFlaw(p, index); flaw == "" {
			return index
		}
	}
	return -1
}

// rocePorts are the active Ethernet ports, unless the node's fabric is InfiniBand and they are only its front end.
func (s *system) rocePorts() []port {
	active := slices.DeleteFunc(s.ports(), func(p port) bool { return !p.active() })
	if slices.ContainsFunc(active, func(p port) bool { return !p.ethernet }) {
		return nil
	}
	return active
}

func (s *system) checkGIDs() []report.Check {
	var findings []report.Check
	for _, p := range s.rocePorts() {
		id, good := "gids/"+p.name, s.routableGID(p)
		if good < 0 {
			findings = append(findings, cause.WrongGIDIndex.By(report.Host).Warn(id, "%s has no IP address, and so no routable GID", cmp.Or(p.netdev, p.name)))
			continue
		}
		for _, variable := range []string{"NCCL_IB_GID_INDEX", "NVSHMEM_IB_GID_INDEX", "UCX_IB_GID_INDEX"} {
			index, err := strconv.Atoi(s.job.settings[variable])
			if flaw, empty := s.gidFlaw(p, index); err == nil && index >= 0 && flaw != "" {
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
		if subnet := subnets[p.netdev]; subnet != "" && !routed[p.netdev] && !slices.Contains(isolated, subnet) {
			isolated = append(isolated, subnet)
		}
	}
	if len(isolated) > 1 {
		return one(cause.RailsNotRouted.Warn(id, "the NICs on %s have no route beyond their own subnets", some(isolated)))
	}
	return nil
}
