package azhpc

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/hpcimage/packer-plugin-hpc/internal/dotted"
)

// Result is a stack, and all in which its image will differ from azhpc's.
type Result struct {
	Stack   string    `json:"stack"`
	LeftOut []LeftOut `json:"left_out"`
	Notes   []string  `json:"notes"`
}

// LeftOut is a component that azhpc pins for this OS and the stack lacks.
type LeftOut struct {
	Component string `json:"component"`
	Version   string `json:"version,omitempty"`
	Reason    string `json:"reason"`
}

// importer writes one stack.
type importer struct {
	Result
	pins   node
	target target
	text   strings.Builder
	// taken holds the components that the stack has, or that are for other GPUs.
	taken []string
}

// Import makes the stack for one OS and GPU. name is the file's, for messages.
func Import(name string, from io.Reader, system, gpu string) (Result, error) {
	pins, err := read(name, from)
	if err != nil {
		return Result{}, err
	}
	system, gpu = strings.ToLower(system), strings.ToLower(gpu)
	distributions := pins.distributions(system)
	if distributions == nil {
		known := slices.DeleteFunc(slices.Clone(systems), func(s string) bool { return pins.distributions(s) == nil })
		return Result{}, fmt.Errorf("%s has no pins for %q\nIt has them for: %s.", name, system, cmp.Or(strings.Join(known, ", "), "no OS that the catalog has"))
	}
	m := &importer{Result: Result{LeftOut: []LeftOut{}, Notes: []string{}}, pins: pins, taken: []string{"note"}}
	fmt.Fprintf(&m.text, "os = %s\ngpus = [%s]\n\n", quote(system), quote(gpu))

	amd := strings.HasPrefix(gpu, "mi")
	m.target = target{distributions[0], "nvidia_" + gpu}
	if strings.HasPrefix(system, "ubuntu") {
		m.use("kernel", "flavor", "azure")
	}
	ofed := m.rdma()
	if amd {
		m.target.gpu = "amd_" + gpu
		m.amd()
	} else {
		m.nvidia(gpu, ofed)
	}
	m.hpcx(amd, ofed)
	m.text.WriteString("\n")
	for _, recipe := range []string{"azure", "tuning", "ipoib", "rdma-names", "vm-sizes", "azhpc-paths"} {
		m.use(recipe)
	}
	m.listLeftOut()
	m.Stack = string(hclwrite.Format([]byte(m.text.String())))
	return m.Result, nil
}

var systems = []string{"ubuntu-22.04", "ubuntu-24.04", "almalinux-8", "almalinux-9", "rocky-8", "rocky-9"}

// use adds a recipe. inputs are names and values in turn, and those without a value are left to their defaults.
func (m *importer) use(recipe string, inputs ...string) {
	var lines []string
	for pair := range slices.Chunk(inputs, 2) {
		if pair[1] != "" {
			lines = append(lines, pair[0]+" = "+quote(pair[1]))
		}
	}
	body := strings.Join(lines, "\n")
	if len(lines) > 1 {
		body = "\n" + body + "\n"
	}
	fmt.Fprintf(&m.text, "use %s {%s}\n", quote(recipe), body)
}

// quote makes a string of HCL that is never evaluated.
func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

func (m *importer) take(component string) node {
	m.taken = append(m.taken, component)
	return m.pins.pin(component, m.target)
}

// upstream drops a package's epoch and revision. What is no version stays, for the plan to object to.
func upstream(pin node) string { return cmp.Or(dotted.Of(pin.text("version")), pin.text("version")) }

func (m *importer) notef(format string, args ...any) {
	m.Notes = append(m.Notes, fmt.Sprintf(format, args...))
}

func (m *importer) rdma() (ofed bool) {
	if version := upstream(m.take("doca")); version != "" {
		m.use("doca-ofed", "version", version)
		m.notef("DOCA comes from NVIDIA's signed repository, without its Open MPI, UCX, firmware and storage modules.")
	} else if version := m.take("mofed").text("version"); version != "" {
		m.use("mlnx-ofed", "version", version)
	} else {
		m.use("rdma-core")
		m.notef("The file pins no OFED for %s, so the stack has the OS's own rdma-core.", m.target.distribution)
		return false
	}
	return true
}

func (m *importer) nvidia(gpu string, ofed bool) {
	m.taken = append(m.taken, "rocm", "rccl")
	driver, flavor := upstream(m.take("nvidia").at("driver")), ""
	if gpu == "v100" {
		flavor = "proprietary"
	}
	m.use("nvidia-driver", "version", driver, "flavor", flavor)
	if ofed {
		m.use("nvidia-peermem")
	}
	m.use("fabric-manager")
	cuda := upstream(m.take("cuda").at("driver"))
	if cuda != "" {
		m.use("cuda", "version", cuda)
	}
	if version := upstream(m.take("gdrcopy")); version != "" {
		// NVIDIA files each release under one CUDA 12 and one CUDA 13. The recipe's default is the former.
		folder := ""
		if dotted.Match(cuda, "13") {
			folder = "13.0"
		}
		m.use("gdrcopy", "version", version, "cuda", folder)
	}
	if version := upstream(m.take("nccl")); version != "" {
		m.use("nccl", "version", version)
	}
	dcgm := upstream(m.take("dcgm"))
	if dotted.Compare(dcgm, "4") < 0 {
		m.notef("DCGM is the newest, and not %s: the catalog starts at 4.", dcgm)
		dcgm = ""
	}
	m.use("dcgm", "version", dcgm)
	m.containers()
	m.use("nvidia-container-toolkit")
	m.notef("The driver, gdrcopy and NCCL are NVIDIA's released packages, where azhpc compiles them or runs an installer. The lock says if one is not on offer.")
	m.notef(`The firewall is left alone, and GPU profiling is for administrators until you set tuning's gpu_profiling = true.`)
}

func (m *importer) amd() {
	m.taken = append(m.taken, "nvidia", "nvidia_grid", "cuda", "gdrcopy", "nccl", "dcgm", "nvbandwidth", "nvloom")
	rocm := m.take("rocm")
	release := ""
	if found := elRelease.FindStringSubmatch(rocm.text("url")); found != nil {
		release = found[1]
	}
	m.use("rocm", "version", upstream(rocm), "release", release)
	if m.take("rccl") != nil {
		m.use("rccl")
		m.notef("RCCL is the package of that ROCm release, where azhpc compiles it.")
	}
	m.containers()
}

func (m *importer) containers() {
	m.use("container-engine")
	if version := upstream(m.take("moby")); version != "" {
		m.notef("Docker is the OS's package, and not Microsoft's Moby %s.", version)
	}
}

var (
	elRelease = regexp.MustCompile(`/rhel/([0-9.]+)/`)
	hpcxBuild = regexp.MustCompile(`-gcc-(doca_ofed|mlnx_ofed|inbox)-.*-cuda([0-9]+)-`)
)

func (m *importer) hpcx(amd, ofed bool) {
	pin, forAMD, inbox := m.take("hpcx"), m.take("hpcx_amd"), m.take("hpcx_inbox")
	if amd && forAMD != nil {
		pin = forAMD
	} else if !ofed && inbox != nil {
		pin = inbox
	}
	// A checksum holds for one build only, so the build is spelled out beside it.
	if build := hpcxBuild.FindStringSubmatch(pin.text("url")); build != nil {
		m.use("hpcx", "version", upstream(pin), "rdma", build[1], "cuda", build[2], "sha256", pin.text("sha256"))
	} else if version := upstream(pin); version != "" {
		m.use("hpcx", "version", version)
	}
}

var reasons = map[string]string{
	"ompi":               "HPC-X brings an Open MPI",
	"pmix":               "HPC-X's Open MPI brings its own",
	"rdma_core":          "azhpc compiles it only to rename devices, which rdma-names does",
	"cmake":              "nothing but kernel modules is compiled here",
	"aznhc":              "hpcprobe checks a node",
	"waagent":            "azure installs the OS's own package",
	"waagent_extensions": "azure installs the OS's own package",
	"nvidia_grid":        "it is the driver for virtual GPUs",
}

func (m *importer) listLeftOut() {
	for _, component := range m.pins.keys() {
		if pin := m.pins.pin(component, m.target); pin != nil && !slices.Contains(m.taken, component) {
			m.LeftOut = append(m.LeftOut, LeftOut{component, pin.text("version"), cmp.Or(reasons[component], "the catalog has no recipe for it")})
		}
	}
	// These are parts of components that the stack has.
	for _, part := range [][3]string{{"cuda", "samples", "azhpc compiles them"}, {"nccl", "rdmasharpplugins", "HPC-X brings a build of it"}} {
		if pin := m.pins.pin(part[0], m.target).at(part[1]); pin != nil && strings.HasPrefix(m.target.gpu, "nvidia_") {
			m.LeftOut = append(m.LeftOut, LeftOut{part[0] + " " + part[1], pin.text("version"), part[2]})
		}
	}
}

// Report is what the stack lacks and changes, for a terminal.
func (r Result) Report() string {
	var b strings.Builder
	for i, left := range r.LeftOut {
		if i == 0 {
			b.WriteString("Left out:\n")
		}
		fmt.Fprintf(&b, "  %-22s %-22s %s\n", printable(left.Component), printable(left.Version), left.Reason)
	}
	b.WriteString("Different from azhpc:\n")
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "  %s\n", printable(note))
	}
	return b.String()
}

var control = regexp.MustCompile(`\p{C}`)

func printable(text string) string { return control.ReplaceAllString(text, "?") }
