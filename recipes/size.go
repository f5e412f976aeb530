package recipes

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
)

// size is a VM size, or a model of server, as the catalog describes it.
type size struct {
	Match        []string          `hcl:"match"`
	GPU          string            `hcl:"gpu,optional"`
	GPUs         int               `hcl:"gpus,optional"`
	NICs         int               `hcl:"nics,optional"`
	LinkLayer    string            `hcl:"link_layer,optional"`
	FloorGbps    float64           `hcl:"floor_gbps,optional"`
	ExpectedGbps float64           `hcl:"expected_gbps,optional"`
	Topology     string            `hcl:"topology,optional"`
	NCCL         map[string]string `hcl:"nccl,optional"`

	name string
	at   hcl.Range
}

// knownSize is a size joined with its topology: for the manifest, and as recipes see it.
type knownSize struct {
	manifest.Size
	// attributes are what a recipe sees of it, apart from the topology's file, which depends on the architecture.
	attributes map[string]cty.Value
	topology   topology
}

func readSize(block *hcl.Block, p *problems) size {
	s := size{name: block.Labels[0], at: block.DefRange}
	if !p.add(gohcl.DecodeBody(block.Body, nil, &s)) {
		return size{name: s.name}
	}
	s.GPU = strings.ToLower(s.GPU)
	for i, pattern := range s.Match {
		s.Match[i] = strings.ToLower(pattern)
	}
	p.shapes(s.at, s.Match, sizePattern)
	for _, name := range slices.Sorted(maps.Keys(s.NCCL)) {
		p.shape(s.at, name, variableName)
		p.shape(s.at, s.NCCL[name], oneLineShape)
	}
	switch layers := []string{"InfiniBand", "Ethernet"}; {
	case s.GPUs < 0 || s.NICs < 0 || s.FloorGbps < 0 || s.ExpectedGbps < 0:
		p.errorf(s.at, "gpus, nics, floor_gbps and expected_gbps cannot be negative.")
	case (s.GPU == "") != (s.GPUs == 0):
		p.errorf(s.at, "Set both gpu, the model, and gpus, their number, or neither.")
	case s.LinkLayer != "" && !slices.Contains(layers, s.LinkLayer):
		p.errorf(s.at, "There is no link layer %q. %s", s.LinkLayer, suggest(s.LinkLayer, layers))
	}
	return s
}

// joinSizes checks what the sizes refer to. A later one comes first, so that a site's pattern wins over a shipped one.
func (c catalog) joinSizes(p *problems) (known []knownSize) {
	for _, s := range slices.Backward(c.sizes) {
		if slices.ContainsFunc(known, func(k knownSize) bool { return k.Name == s.name }) {
			continue
		}
		if _, found := c.gpus[s.GPU]; !found && s.GPU != "" {
			p.errorf(s.at, "There is no GPU %q. %s", s.GPU, suggest(s.GPU, slices.Collect(maps.Keys(c.gpus))))
		}
		t, found := c.topologies[s.Topology]
		if !found && s.Topology != "" {
			p.errorf(s.at, "There is no topology %q. %s", s.Topology, suggest(s.Topology, slices.Collect(maps.Keys(c.topologies))))
		} else if t.xml != "" && t.gpus() != s.GPUs {
			p.errorf(s.at, "The size has %d GPUs and the topology %s has %d. Make them agree.", s.GPUs, s.Topology, t.gpus())
		}
		known = append(known, s.join(t))
	}
	return known
}

func (s size) join(t topology) knownSize {
	profile := manifest.Profile{GPUs: s.GPUs, NICs: s.NICs, LinkLayer: s.LinkLayer, FloorGbps: s.FloorGbps, ExpectedGbps: s.ExpectedGbps}
	if s.NICs > 0 {
		profile.Pairs = t.pairs()
	}
	// Numbers and strings cannot fail to marshal.
	encoded, _ := json.Marshal(profile)
	var index, settings strings.Builder
	for _, pattern := range append([]string{s.name}, s.Match...) {
		fmt.Fprintln(&index, s.name, pattern)
	}
	for _, name := range slices.Sorted(maps.Keys(s.NCCL)) {
		fmt.Fprintf(&settings, "%s=%s\n", name, s.NCCL[name])
	}
	return knownSize{manifest.Size{Name: s.name, Match: s.Match, GPU: s.GPU, Profile: profile}, map[string]cty.Value{
		"name": cty.StringVal(s.name), "index": cty.StringVal(index.String()),
		"profile": cty.StringVal(string(encoded) + "\n"), "nccl": cty.StringVal(settings.String()),
		"topology": cty.StringVal(s.Topology),
	}, t}
}

// chooseSizes keeps the sizes that the image can serve.
func (p *planner) chooseSizes() {
	var values []cty.Value
	for _, s := range p.stack.sizes {
		if s.GPU == "" || len(p.plan.GPUs) == 0 && p.stack.catalog.gpus[s.GPU].fits(p.plan.Arch) || manifest.Serves(p.plan.GPUs, s.GPU) {
			attributes := maps.Clone(s.attributes)
			attributes["topology_xml"] = cty.StringVal(s.topology.xmlFor(arch.Of(p.plan.Arch)))
			p.plan.Expect.Sizes, values = append(p.plan.Expect.Sizes, s.Size), append(values, cty.ObjectVal(attributes))
		}
	}
	p.scope.Variables["sizes"] = cty.TupleVal(values)
}
