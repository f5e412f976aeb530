package recipes

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
)

func shippedSizes() (sizes []manifest.Size) {
	c, _ := shippedCatalog()
	for _, s := range c.joinSizes(&problems{}) {
		sizes = append(sizes, s.Size)
	}
	return sizes
}

func TestAzuresNamesFindTheirSizes(t *testing.T) {
	for name, want := range map[string]string{
		"Standard_ND96isr_H100_v5": "nd96-h100-v5", "Standard_ND96amsr_A100_v4": "nd96-a100-v4", "Standard_HB176-48rs_v4": "hb176-v4",
		"nd40-v2\n": "nd40-v2", "Standard_D2s_v5": "", "": "",
		// This one has no InfiniBand, so it must not be held to eight NICs.
		"Standard_ND96is_H100_v5": "",
	} {
		size, _ := manifest.FindSize(shippedSizes(), name)
		equal(t, size.Name, want)
	}
	size, _ := manifest.FindSize(shippedSizes(), "Standard_ND96isr_H100_v5")
	equal(t, size.Profile.Pairs[3], manifest.Pair{GPU: "0008:00:00.0", NIC: "0104:00:00.0"})
}

func TestTopologyFile(t *testing.T) {
	type device struct {
		Address string   `xml:"busid,attr"`
		Class   string   `xml:"class,attr"`
		Below   []device `xml:"pci"`
	}
	var system struct {
		CPUs []struct {
			Affinity string   `xml:"affinity,attr"`
			Vendor   string   `xml:"vendor,attr"`
			Below    []device `xml:"pci"`
		} `xml:"cpu"`
	}
	c, _ := shippedCatalog()
	ndv4 := c.topologies["ndv4"]
	ndv4.CPUVendor = `"<&>`
	if err := xml.Unmarshal([]byte(ndv4.encode(arch.Default)), &system); err != nil {
		t.Fatal(err)
	}
	node := system.CPUs[2]
	equal(t, []string{node.Affinity, node.Vendor}, []string{"000000ff,ffff0000,00000000", `"<&>`})
	equal(t, node.Below, []device{{"ffff:ff:03.0", "0x060400", []device{
		{"000d:00:00.0", "0x030200", nil}, {"000e:00:00.0", "0x030200", nil}, {"0107:00:00.0", "0x020700", nil}, {"0108:00:00.0", "0x020700", nil},
	}}})
	equal(t, c.topologies["ndv2"].pairs(), nil)
}

func TestAnImageHasTheSizesOfItsGPUsWithTheSitesFirst(t *testing.T) {
	all := brief("debian-13 v100").with("site/s.hcl", `size "mine" { match = ["Standard_HB*"] }`+"\n"+`size "hb120" { match = ["other"] }`)
	var got []string
	for _, size := range all.with("stack.hcl", all["stack.hcl"]+`recipes = ["site"]`).plan(t).Expect.Sizes {
		got = append(got, size.Name+" "+size.Match[0])
	}
	equal(t, got, []string{"hb120 other", "mine standard_hb*", "hb176-v4 standard_hb176*rs_v4", "nd40-v2 standard_nd40rs_v2"})
}

func TestSizeMistakes(t *testing.T) {
	size := func(rest string) string { return "size \"s\" {\nmatch = [\"s\"]\n" + rest + "\n}" }
	topology := func(cores, numa string) string {
		return "topology \"t\" {\ncpu_vendor = \"\"\ncpu_family = 1\ncpu_model = 1\nlink_speed = \"\"\ngpus_per_switch = 1\ncores = " + cores + "\nnuma {\n" + numa + "\n}\n}"
	}
	const one = `gpus = ["0001:00:00.0"]`
	for text, want := range map[string]string{
		`size "s" { match = ["$(id)"] }`:                  "is not a pattern",
		size(`gpus = 8`):                                  "Set both",
		size("gpus = 8\ngpu = \"h1000\""):                 `Did you mean "h100"?`,
		size(`nics = -1`):                                 "negative",
		size(`link_layer = "IB"`):                         "Choose from Ethernet, InfiniBand",
		size(`topology = "ndv6"`):                         "no topology",
		size(`topology = "ndv5"`):                         "0 GPUs and the topology ndv5 has 8",
		size(`nccl = { A = "1\nNCCL_IB_DISABLE=1" }`):     "one line",
		topology("1", `gpus = ["1:0.0"]`):                 "PCI address",
		topology("1", one):                                "do not fill switches",
		topology("1", one+"\n"+`nics = ["0001:00:00.0"]`): "there twice",
		topology(strings.Repeat("9", 18), `gpus = []`):    "cores in all",
	} {
		_, err := site("").with("site/s.hcl", text).try(t, nil)
		fails(t, err, "site/s.hcl:1", want)
	}
}
