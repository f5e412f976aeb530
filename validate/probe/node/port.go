package node

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The link layers, as sysfs spells them.
const (
	InfiniBand = "InfiniBand"
	Ethernet   = "Ethernet"
)

// Port is one port of an RDMA device.
type Port struct {
	PCI
	Device    string  `json:"device"`
	Number    int     `json:"number"`
	LinkLayer string  `json:"link_layer"`
	State     string  `json:"state"`
	RateGbps  float64 `json:"rate_gbps"`
	GID       GID     `json:"gid"`
	// Software is Soft-RoCE or the like: the CPU moves the bytes, so it says nothing about a GPU.
	Software bool `json:"software"`
	// Unsupported is why the probe's reliable connected queue pairs cannot run here.
	Unsupported string `json:"unsupported,omitempty"`
	// HasNode means that the device's file is in /dev/infiniband.
	HasNode bool `json:"has_node"`
}

// GID is an entry of a port's GID table. Its address is invalid if the table is empty.
type GID struct {
	Index   int        `json:"index"`
	Address netip.Addr `json:"address"`
}

// Name is the device's name, with the port's number unless it is the first.
func (p Port) Name() string {
	if p.Number == 1 {
		return p.Device
	}
	return fmt.Sprintf("%s:%d", p.Device, p.Number)
}

// Active reports whether the port can carry traffic.
func (p Port) Active() bool { return p.State == "ACTIVE" }

func readPorts(root string) []Port {
	var ports []Port
	for _, device := range entries(root, "sys/class/infiniband") {
		// The bridges that manage NVLink switches look like NICs, and carry no job's traffic.
		if strings.Contains(text(device, "device/vpd"), "SW_MNG") {
			continue
		}
		pci := readPCI(filepath.Join(device, "device"))
		for _, dir := range entries(device, "ports") {
			p := Port{PCI: pci, Device: filepath.Base(device), LinkLayer: text(dir, "link_layer")}
			p.Number, _ = strconv.Atoi(filepath.Base(dir))
			_, p.State, _ = strings.Cut(text(dir, "state"), ": ")
			rate, _, _ := strings.Cut(text(dir, "rate"), " ")
			p.RateGbps, _ = strconv.ParseFloat(rate, 64)
			// Soft-RoCE names its network interface in "parent", and some kernels link it to that interface's PCI device.
			p.Software = pci.Address == "" || exists(device, "parent")
			p.GID = chooseGID(dir, p.LinkLayer)
			p.HasNode = hasNode(root, p.Device)
			switch {
			case pci.Driver == "efa":
				p.Unsupported = "EFA has no reliable connected queue pairs"
			case strings.HasSuffix(text(device, "node_type"), "RNIC"):
				p.Unsupported = "iWARP connects only through its connection manager"
			}
			ports = append(ports, p)
		}
	}
	slices.SortStableFunc(ports, func(a, b Port) int { return cmp.Compare(a.Address, b.Address) })
	return ports
}

func hasNode(root, device string) bool {
	return slices.ContainsFunc(entries(root, "sys/class/infiniband_verbs"), func(dir string) bool {
		return text(dir, "ibdev") == device && exists(root, "dev/infiniband", filepath.Base(dir))
	})
}

// chooseGID prefers what routes: RoCE v2 on IPv4, on global IPv6, on a link-local address, and last RoCE v1.
func chooseGID(port, linkLayer string) GID {
	var best GID
	bestRank := 0
	for index := range entries(port, "gids") {
		address, err := netip.ParseAddr(text(port, "gids", strconv.Itoa(index)))
		if err != nil || address.IsUnspecified() {
			continue
		}
		if linkLayer != Ethernet {
			return GID{index, address}
		}
		var rank int
		switch kind := text(port, "gid_attrs/types", strconv.Itoa(index)); {
		case kind == "":
			continue
		case kind != "RoCE v2":
			rank = 1
		case address.IsLinkLocalUnicast():
			rank = 2
		case !address.Is4In6():
			rank = 3
		default:
			rank = 4
		}
		if rank > bestRank {
			best, bestRank = GID{index, address}, rank
		}
	}
	return best
}
