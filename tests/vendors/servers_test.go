//go:build vendors

// Package vendors runs the vendors' recipes with the real apt, dnf and DKMS, against signed repositories on loopback.
package vendors

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

// vendors serves each vendor's layout under its repository's name. Each has a key of its own.
type vendors struct {
	mirrors map[string]string
	// hpcx holds the checksums of the stand-ins for HPC-X, by version.
	hpcx map[string]string
}

func serve(t *testing.T, version string) vendors {
	s := shapes{t, map[string]string{}}
	v := vendors{map[string]string{}, map[string]string{}}
	server := func(names ...string) *repotest.Server {
		server := repotest.New(t)
		for _, name := range names {
			v.mirrors[name] = server.URL
		}
		return server
	}
	flat := func(server *repotest.Server, folder, key string, packages ...repotest.Package) {
		server.Apt(folder, "./", nil, packages...)
		server.Put(key, []byte(server.Key))
	}
	system := "ubuntu" + version
	short, codename := strings.ReplaceAll(system, ".", ""), map[string]string{"22.04": "jammy", "24.04": "noble"}[version]

	flat(server("nvidia-cuda"), short+"/x86_64", short+"/x86_64/3bf863cc.pub", s.cudaRepository()...)
	flat(server("nvidia-container"), "stable/deb/amd64", "gpgkey", s.containerToolkit("1.18.2")...)
	doca := server("doca")
	for release, key := range map[string]string{"3.2.1": "GPG-KEY-Mellanox.pub", "3.2.3": "doca_keyring.gpg"} {
		folder := release + "/" + system + "/x86_64"
		flat(doca, folder, folder+"/"+key, append(s.ofed("mlnx-ofed-kernel", "25.10", "2510.0.11-1"), deb("dkms", "1:9.9-1", ""))...)
	}
	mlnx := server("mlnx-ofed")
	mlnx.Apt("24.10-4.1.4.0/"+system+"/x86_64", "./", nil, s.ofed("mlnx-ofed-kernel", "24.10", "2410mlnx54-1.2410068")...)
	server("mlnx-ofed-key").Put("RPM-GPG-KEY-Mellanox", []byte(mlnx.Key))

	amd := server("amdgpu", "rocm")
	amd.Apt("amdgpu/6.4.4/ubuntu", codename, []string{"main"}, amdgpu())
	amd.Apt("rocm/apt/6.4.4", codename, []string{"main"}, s.rocm()...)
	amd.Put("rocm/rocm.gpg.key", []byte(amd.Key))

	loose := server("gdrcopy", "hpcx", "conda-forge", "nvidia-driver-archives")
	underscored := strings.ReplaceAll(version, ".", "_")
	for _, p := range s.gdrcopy() {
		loose.Put(fmt.Sprintf("CUDA 12.8/ubuntu%s/x64/%s_2.5.1-1_amd64.Ubuntu%[1]s.deb", underscored, p.Name), repotest.Deb(p))
	}
	for _, build := range [][3]string{{"2.25.1", "v2.25.1_cuda13", "13"}, {"2.24.1", "v2.24.1_cuda12", "12"}, {"2.23", "v2.23", "12"}} {
		name := fmt.Sprintf("hpcx-v%s-gcc-doca_ofed-%s-cuda%s-x86_64", build[0], system, build[2])
		v.hpcx[build[0]] = loose.Put(build[1]+"/"+name+".tbz", bzip2(t, hpcx(name)))
	}
	v.mirrors["conda-forge"] = loose.Conda("channel", s.ucx("12"), s.ucx("13"))
	return v
}

// extending starts a stack from a template. The stand-in for HPC-X cannot have the real one's checksum.
func (v vendors) extending(t *testing.T, template, hpcx string) string {
	path, err := filepath.Abs("../../templates/stacks/" + template + ".hcl")
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("extends = %q\nuse \"hpcx\" { sha256 = %q }\n", path, v.hpcx[hpcx])
}

// write saves a stack with a folder of recipes, and returns its path.
func write(t *testing.T, stack string, own files) string {
	dir := t.TempDir()
	own["../stack.hcl"] = "recipes = [\"own\"]\n" + stack
	if err := os.Mkdir(dir+"/own", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range own {
		if err := os.WriteFile(filepath.Join(dir, "own", name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir + "/stack.hcl"
}

func bzip2(t *testing.T, data []byte) []byte {
	cmd := exec.Command("bzip2")
	cmd.Stdin = bytes.NewReader(data)
	packed, err := cmd.Output()
	if err != nil {
		t.Fatalf("bzip2: %v", err)
	}
	return packed
}
