//go:build linux

package recipes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// installed makes a root of a recipe's files and the given ones, as the working directory.
func installed(t *testing.T, stack, recipe string, root files) {
	t.Helper()
	for _, file := range brief(stack).plan(t).step(t, recipe).Files {
		root[file.Path[1:]] = file.Content
	}
	root.write(t)
}

func contentOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestApplyVMSize(t *testing.T) {
	const tag, product, azure = "sys/class/dmi/id/chassis_asset_tag", "sys/class/dmi/id/product_name", "7783-7084-3265-9085-8269-3286-77\n"
	const h100 = "NCCL_TOPO_FILE=/usr/share/hpcimage/topologies/ndv5.xml\nNCCL_IB_PCI_RELAXED_ORDERING=1\nNCCL_IGNORE_CPU_AFFINITY=1\n"
	for name, c := range map[string]struct {
		root               files
		answer, size, nccl string
		asks, fails        bool
	}{
		"Azure":          {root: files{tag: azure}, answer: "Standard_ND96isr_H100_v5", asks: true, size: "nd96-h100-v5", nccl: h100},
		"another size":   {root: files{tag: azure, "run/hpcimage/vm-size": "old", "run/hpcimage/profile.json": "{}"}, answer: "Standard_D2s_v5", asks: true},
		"hostile answer": {root: files{tag: azure}, answer: "$(touch owned) *", asks: true},
		"no answer":      {root: files{tag: azure, "etc/nccl.conf.d/a.conf": "A=1"}, asks: true, fails: true, nccl: "A=1\n"},
		"no DMI":         {root: files{}},
		"product name":   {root: files{tag: "other\n", product: "Standard_HB120rs_v3 \n"}, size: "hb120"},
		"the site's word": {
			root: files{tag: azure, "etc/hpcimage/vm-size": "ND96-H100-v5\r\n", "etc/nccl.conf.d/a.conf": "NCCL_IGNORE_CPU_AFFINITY=0"},
			size: "nd96-h100-v5", nccl: "NCCL_IGNORE_CPU_AFFINITY=0\n" + h100,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := exec.LookPath("curl"); err != nil {
				t.Fatal("curl is not installed: run `make host`")
			}
			asked := make(chan string, 10)
			metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				asked <- r.URL.Path
				if r.Header.Get("Metadata") != "true" || r.URL.Path != "/metadata/instance/compute/vmSize" || r.FormValue("format") != "text" || c.answer == "" {
					w.WriteHeader(http.StatusBadRequest)
				}
				fmt.Fprint(w, c.answer)
			}))
			defer metadata.Close()
			installed(t, "debian-13 h100 vm-sizes", "vm-sizes", c.root)
			out, err := exec.Command("sh", "usr/libexec/hpcimage/apply-vm-size", ".", metadata.URL).CombinedOutput()
			if (err != nil) != c.fails || (len(asked) > 0) != c.asks {
				t.Fatalf("%v after %d requests: %s", err, len(asked), out)
			}
			equal(t, []string{strings.TrimSpace(contentOf("." + manifest.SizePath)), contentOf("run/hpcimage/nccl.conf")}, []string{c.size, c.nccl})
			var profile bytes.Buffer
			if size, found := manifest.FindSize(shippedSizes(), c.size); found {
				equal(t, json.NewEncoder(&profile).Encode(size.Profile), nil)
			}
			equal(t, contentOf("run/hpcimage/profile.json"), profile.String())
			if _, err := os.Stat("owned"); err == nil {
				t.Error("the answer was run as a command")
			}
		})
	}
}

// Like the kernel, this rdma refuses a name that is taken.
const rdmaStandIn = `#!/bin/sh
[ "$1 $2 $4" = "dev set name" ] && [ ! -e "class/$5" ] && [ ! -e refuse ] && echo "$3" >>renamed && exec mv "class/$3" "class/$5"
`

func TestNameRDMADevices(t *testing.T) {
	devices := []struct{ now, address, layer, want string }{
		{"mlx5_0", "0103:00:00.0", "InfiniBand", "mlx5_ib2"},
		{"mlx5_ib0", "0102:00:00.0", "InfiniBand", "mlx5_ib1"},
		{"mlx5_ib1", "0101:00:00.0", "InfiniBand", "mlx5_ib0"},
		{"mlx5_10", "0002:00:02.0", "Ethernet", "mlx5_an0"},
		{"rxe0", "none", "Ethernet", "rxe0"},
	}
	root := files{"refuse": ""}
	for _, d := range devices {
		root["class/"+d.now+"/ports/1/link_layer"], root["pci/"+d.address+"/address"] = d.layer+"\n", d.address
	}
	installed(t, "debian-13 h100 rdma-core rdma-names", "rdma-names", root)
	for _, d := range devices {
		equal(t, os.Symlink("../../pci/"+d.address, "class/"+d.now+"/device"), nil)
	}
	equal(t, os.WriteFile("rdma", []byte(rdmaStandIn), 0o755), nil)
	here, _ := filepath.Abs(".")
	t.Setenv("PATH", here+":"+os.Getenv("PATH"))
	run := func(class string) error {
		return exec.Command("sh", "usr/libexec/hpcimage/name-rdma-devices", class).Run()
	}

	if run("class") == nil {
		t.Error("it succeeds although the kernel refuses every name")
	}
	equal(t, os.Remove("refuse"), nil)
	equal(t, run("class"), nil)
	for _, d := range devices {
		equal(t, contentOf("class/"+d.want+"/device/address"), d.address)
	}
	equal(t, os.Remove("renamed"), nil)
	equal(t, []error{run("class"), run("no devices")}, []error{nil, nil})
	equal(t, contentOf("renamed"), "")
}
