package ucx

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
)

// Env makes UCX print the protocols that it chooses, and closes the ways between two processes that avoid a NIC.
// Which transports and NICs it may use is left to the node's own settings, of which transports is UCX_TLS.
func Env(vendor node.Vendor, transports string) []string {
	env := []string{
		"UCX_PROTO_ENABLE=y", "UCX_PROTO_INFO=y", "UCX_LOG_FILE=", "UCX_LOG_LEVEL=warn",
		// cuda_ipc counts as a shared-memory device.
		"UCX_SHM_DEVICES=",
		// The cache learns of allocations through hooks, which a library that is opened late can miss.
		"UCX_MEMTYPE_CACHE=n",
		// A crash must end the process, not freeze it for a debugger.
		"UCX_HANDLE_ERRORS=none", "UCX_ERROR_SIGNALS=",
	}
	if vendor == node.AMD && transports == "" {
		env = append(env, "UCX_TLS=^rocm_ipc")
	}
	return env
}

// Route is how UCX makes a put.
type Route struct {
	// Protocol is such as "zero-copy" or "software emulation", and Lanes such as "rc_mlx5/mlx5_0:1".
	Protocol, Lanes string
}

var (
	// A lane is TRANSPORT/DEVICE, among words such as "50% on path0 and".
	lane      = regexp.MustCompile(`(?:^|\s)\w+/`)
	rdmaLane  = regexp.MustCompile(`(?:^|\s)(?:rc_verbs|rc_mlx5|dc_mlx5|gga_mlx5|srd)/`)
	tableLine = regexp.MustCompile(`\|\s*(\w+?)(?:\.\.(\w+))?\s*\|\s*(.*?)\s*\|\s*(.*?)\s*\|\s*$`)
)

// RDMA reports whether every lane is an RDMA transport.
func (r Route) RDMA() bool {
	lanes := len(rdmaLane.FindAllString(r.Lanes, -1))
	return lanes > 0 && lanes == len(lane.FindAllString(r.Lanes, -1))
}

// Direct reports whether the NIC reaches the memory itself, with no copy through the host's.
func (r Route) Direct() bool {
	return strings.Contains(r.Protocol, "zero-copy") && !strings.Contains(r.Protocol, "emulation")
}

// FindRoute finds the last route that a log shows for a put of this size between two buffers of a kind.
func FindRoute(log string, memory Memory, size int) (route Route, found bool) {
	name := map[Memory]string{Host: "host", CUDA: "cuda", ROCm: "rocm"}[memory]
	// UCX also prints tables for puts with flags, in brackets. This put has none.
	title := regexp.MustCompile(`remote memory write by ucp_put\*?(?:\(\))? from ` + name + `\b.* to ` + name + `\b`)
	inTable := false
	for line := range strings.Lines(log) {
		row := tableLine.FindStringSubmatch(line)
		switch {
		case strings.Contains(line, " by ucp_"):
			inTable = title.MatchString(line)
		case inTable && row != nil && parseSize(row[1]) <= size && size <= max(parseSize(row[1]), parseSize(row[2])):
			route, found = Route{row[3], row[4]}, true
		}
	}
	return route, found
}

func parseSize(text string) int {
	if text == "inf" {
		return math.MaxInt
	}
	digits := strings.TrimRight(text, "KMG")
	n, _ := strconv.Atoi(digits) // no size is zero
	return n << map[string]int{"K": 10, "M": 20, "G": 30}[text[len(digits):]]
}
