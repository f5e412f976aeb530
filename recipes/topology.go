package recipes

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
)

const maxCores = 4096

// topology says which GPU sits beside which NIC and CPU, which a VM's flat PCI tree hides from NCCL.
type topology struct {
	CPUVendor string `hcl:"cpu_vendor"`
	CPUFamily int    `hcl:"cpu_family"`
	CPUModel  int    `hcl:"cpu_model"`
	// Cores is the number of each NUMA node's.
	Cores     int    `hcl:"cores"`
	LinkSpeed string `hcl:"link_speed"`
	// GPUsPerSwitch of them share a PCIe switch with as many NICs. With 0 there are no switches.
	GPUsPerSwitch int        `hcl:"gpus_per_switch,optional"`
	Nodes         []numaNode `hcl:"numa,block"`
	// File is a vendor's XML, in place of all other keys.
	File string `hcl:"file,optional"`

	xml string
}

type numaNode struct {
	GPUs []string `hcl:"gpus"`
	NICs []string `hcl:"nics,optional"`
}

func readTopology(block *hcl.Block, dir folder, p *problems) (t topology) {
	if bodyOf(block).Attributes["file"] != nil {
		return readTopologyFile(block, dir, p)
	}
	at, before := block.DefRange, len(p.found)
	if !p.add(gohcl.DecodeBody(block.Body, nil, &t)) {
		return t
	}
	if t.Cores < 1 || t.Cores > maxCores || t.Cores*len(t.Nodes) > maxCores || t.GPUsPerSwitch < 0 {
		p.errorf(at, "A topology has from 1 to %d cores in all, and gpus_per_switch cannot be negative.", maxCores)
	}
	t.checkAddresses(at, p)
	for i, node := range t.Nodes {
		if t.GPUsPerSwitch > 0 && (len(node.GPUs) != len(node.NICs) || len(node.GPUs)%t.GPUsPerSwitch != 0) {
			p.errorf(at, "NUMA node %d has %d GPUs and %d NICs, which do not fill switches of %d each.", i, len(node.GPUs), len(node.NICs), t.GPUsPerSwitch)
		}
	}
	if len(p.found) == before {
		t.xml = t.encode(arch.Default)
	}
	return t
}

func (t topology) checkAddresses(at hcl.Range, p *problems) {
	seen := map[string]bool{}
	for _, node := range t.Nodes {
		for _, address := range slices.Concat(node.GPUs, node.NICs) {
			if p.shape(at, address, pciAddress) && seen[address] {
				p.errorf(at, "%s is there twice. Give each device its own address.", address)
			}
			seen[address] = true
		}
	}
}

func (t topology) gpus() (count int) {
	for _, node := range t.Nodes {
		count += len(node.GPUs)
	}
	return count
}

// pairs gives every GPU its NIC, or nothing where they are not one to one.
func (t topology) pairs() (pairs []manifest.Pair) {
	for _, node := range t.Nodes {
		if len(node.GPUs) != len(node.NICs) {
			return nil
		}
		for i, gpu := range node.GPUs {
			pairs = append(pairs, manifest.Pair{GPU: gpu, NIC: node.NICs[i]})
		}
	}
	return pairs
}

// xmlFor gives a vendor's file as it is.
func (t topology) xmlFor(a arch.Arch) string {
	if t.Cores == 0 || a == arch.Default {
		return t.xml
	}
	return t.encode(a)
}

// encode writes the file that NCCL_TOPO_FILE names.
func (t topology) encode(a arch.Arch) string {
	var b strings.Builder
	pci := func(indent, address, class, end string) {
		fmt.Fprintf(&b, `%s<pci busid="%s" class="%s" link_speed="%s" link_width="16"%s`+"\n", indent, address, class, escaped(t.LinkSpeed), end)
	}
	devices := func(indent string, node numaNode) {
		for _, gpu := range node.GPUs {
			pci(indent, gpu, "0x030200", "/>")
		}
		for _, nic := range node.NICs {
			pci(indent, nic, "0x020700", "/>")
		}
	}
	b.WriteString("<system version=\"1\">\n")
	switches := 0
	for i, node := range t.Nodes {
		fmt.Fprintf(&b, `  <cpu numaid="%d" affinity="%s" arch="%s" vendor="%s" familyid="%d" modelid="%d">`+"\n",
			i, t.affinity(i), a.NCCL, escaped(t.CPUVendor), t.CPUFamily, t.CPUModel)
		if t.GPUsPerSwitch == 0 {
			devices("    ", node)
		}
		for first, step := 0, t.GPUsPerSwitch; step > 0 && first < len(node.GPUs); first += step {
			// The switch is made up. With its identity given, NCCL does not look for it in sysfs.
			switches++
			pci("    ", fmt.Sprintf("ffff:ff:%02x.0", switches), "0x060400", ` vendor="0x0000" device="0x0000" subsystem_vendor="0x0000" subsystem_device="0x0000">`)
			devices("      ", numaNode{node.GPUs[first : first+step], node.NICs[first : first+step]})
			b.WriteString("    </pci>\n")
		}
		b.WriteString("  </cpu>\n")
	}
	return b.String() + "</system>\n"
}

// affinity is a node's cores as sysfs writes a mask: words of 32 bits, the highest first.
func (t topology) affinity(node int) string {
	words := make([]uint32, (t.Cores*len(t.Nodes)+31)/32)
	for core := node * t.Cores; core < (node+1)*t.Cores; core++ {
		words[core/32] |= 1 << (core % 32)
	}
	var parts []string
	for _, word := range slices.Backward(words) {
		parts = append(parts, fmt.Sprintf("%08x", word))
	}
	return strings.Join(parts, ",")
}

func escaped(text string) string {
	var b strings.Builder
	// A strings.Builder cannot fail.
	_ = xml.EscapeText(&b, []byte(text))
	return b.String()
}
