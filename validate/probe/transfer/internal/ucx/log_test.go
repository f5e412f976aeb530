package ucx

import (
	"strings"
	"testing"
)

// softRoCE is what UCX 1.20.1 printed for a put over Soft-RoCE, with narrower columns.
const softRoCE = `
[1798186588.434152] [guest:847  :0]   +--------------------------------+-----------------------------+
[1798186588.435996] [guest:847  :0]   | ucp_context_0 intra-node cfg#0 | remote memory write by ucp_put* from host memory to host    |
[1798186588.436046] [guest:847  :0]   +--------------------------------+-----------+-----------------+
[1798186588.436056] [guest:847  :0]   |                          0..80 | short     | rc_verbs/rxe0:1 |
[1798186588.436065] [guest:847  :0]   |                        81..477 | copy-in   | rc_verbs/rxe0:1 |
[1798186588.436073] [guest:847  :0]   |                       478..inf | zero-copy | rc_verbs/rxe0:1 |
[1798186588.451374] [guest:847  :0]   | ucp_context_0 intra-node cfg#0 | remote memory write by ucp_put*(multi) from host memory to host    |
[1798186588.452158] [guest:847  :0]   |                          0..80 | short     | rc_verbs/rxe0:1 |
[1798186588.452166] [guest:847  :0]   |                        81..inf | copy-in   | rc_verbs/rxe0:1 |
`

func TestFindRoute(t *testing.T) {
	const release114 = "| cfg#0 | remote memory write by ucp_put*() from cuda/GPU0 to cuda |\n| 0..1M | short | a/b |\n| 1048577..inf | zero-copy | a/b |"
	for _, c := range []struct {
		log      string
		memory   Memory
		size     int
		protocol string
	}{
		{softRoCE, Host, 2 << 20, "zero-copy"}, {softRoCE, Host, 477, "copy-in"}, {softRoCE, CUDA, 2 << 20, ""},
		{release114, CUDA, 1 << 20, "short"}, {release114, CUDA, 2 << 20, "zero-copy"},
	} {
		if route, found := FindRoute(c.log, c.memory, c.size); route.Protocol != c.protocol || found != (c.protocol != "") {
			t.Errorf("%d bytes of memory %d: got %+v, want %q", c.size, c.memory, route, c.protocol)
		}
	}
}

func TestEveryLaneHasToBeRDMA(t *testing.T) {
	for lanes, want := range map[string]bool{
		"rc_mlx5/mlx5_0:1":                               true,
		"rc_mlx5/mlx5_0:1/path0":                         true,
		"rc_mlx5/mlx5_0:1 50% on path0 and 50% on path1": true,
		"34% on dc_mlx5/mlx5_0:1, 33% on dc_mlx5/mlx5_1:1 and 33% on dc_mlx5/mlx5_2:1": true,
		"90% on rc_mlx5/mlx5_0:1 and 10% on tcp/ib0":                                   false,
		"cuda_ipc/cuda": false,
		"":              false,
	} {
		if got := (Route{Lanes: lanes}).RDMA(); got != want {
			t.Errorf("%q: got %t", lanes, got)
		}
	}
}

func FuzzFindRoute(f *testing.F) {
	f.Add(softRoCE)
	f.Fuzz(func(t *testing.T, log string) {
		route, found := FindRoute(log, Host, 2<<20)
		if found && !strings.Contains(log, "ucp_put") || !found && (route.RDMA() || route.Direct()) || !strings.Contains(log, route.Lanes) {
			t.Errorf("the log does not show %+v", route)
		}
	})
}
