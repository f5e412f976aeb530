package ldso

import (
	"os"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

func TestCacheAgreesWithLdconfig(t *testing.T) {
	data, err := os.ReadFile("/etc/ld.so.cache")
	if err != nil {
		t.Fatalf("%v: run ldconfig", err)
	}
	cache, err := parseCache(data)
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(fixture.Run(t, "", "", "ldconfig", "-p")) {
		if f := strings.Fields(line); len(f) == 4 && (f[1] == "(libc6,x86-64)" || f[1] == "(libc6,AArch64)") && !seen[f[0]] {
			seen[f[0]] = true
			if len(cache[f[0]]) == 0 || cache[f[0]][0] != f[3] {
				t.Errorf("%s is at %v, and ldconfig says %s", f[0], cache[f[0]], f[3])
			}
		}
	}
	if len(seen) == 0 {
		t.Error("ldconfig listed nothing")
	}
}

// Each case is also put to the real loader, through ldd.
func TestLinkAgreesWithTheLoader(t *testing.T) {
	low := fixture.Library{Soname: "liblow.so.1", Defines: []string{"low"}, Version: "LOW_2"}
	mid := fixture.Library{Soname: "libmid.so.1", Defines: []string{"mid"}, Uses: []string{"low"}, Needs: []fixture.Library{low}}
	const rpath, runpath = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib"
	for name, c := range map[string]struct {
		flag string
		low  fixture.Library
		want string
	}{
		"rpath is inherited": {rpath, low, ""},
		"runpath is not":     {runpath, low, "needs liblow.so.1"},
		"no path":            {"-O", low, "needs libmid.so.1"},
		"an older version":   {rpath, fixture.Library{Soname: low.Soname, Defines: low.Defines, Version: "LOW_1"}, "low@LOW_2"},
		"a missing symbol":   {rpath, fixture.Library{Soname: low.Soname, Version: "LOW_2"}, "low@LOW_2"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := fixture.New(t)
			top := fixture.Library{Soname: "top.so", Uses: []string{"mid"}, Needs: []fixture.Library{mid}, Flags: []string{c.flag}}
			tree.Write("/plugins/top.so", top.Build(t))
			tree.Write("/lib/libmid.so.1", mid.Build(t))
			tree.Write("/lib/liblow.so.1", c.low.Build(t))
			loader, err := New("/", "")
			tree.Must(err)
			lib, _ := loader.Find(tree.Dir + "/plugins/top.so")
			if _, err = loader.Link(lib); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			said := fixture.Run(t, "", "", "sh", "-c", `ldd -r "$0" 2>&1; true`, lib.Path)
			if refused := strings.Contains(said, "not found") || strings.Contains(said, "undefined symbol"); refused != (err != nil) {
				t.Errorf("got %v, and ldd says\n%s", err, said)
			}
		})
	}
}

func TestSearchOrder(t *testing.T) {
	tree := fixture.New(t)
	for _, dir := range []string{"/usr/lib", "/opt/listed", "/opt/job"} {
		tree.Write(dir+"/liba.so.1.2", fixture.Library{Soname: "liba.so.1"}.Build(t))
		tree.Link(dir+"/liba.so.1", dir+"/liba.so.1.2")
	}
	tree.Write("/etc/ld.so.conf", "/opt/listed\n")
	find := func(libraryPath, want string) {
		t.Helper()
		loader, err := New(rootfs.Root(tree.Dir), libraryPath)
		tree.Must(err)
		if lib, _ := loader.Find("liba.so.1"); lib.Real != want+"/liba.so.1.2" {
			t.Errorf("found %q, want the one in %s", lib.Real, want)
		}
	}
	find("", "/usr/lib")
	tree.Ldconfig()
	find("", "/opt/listed")
	find("/nowhere:/opt/job", "/opt/job")
	tree.Remove("/opt/listed")
	find("", "/usr/lib")
}

func FuzzCache(f *testing.F) {
	tree := fixture.New(f)
	tree.Write("/usr/lib/liba.so.1", fixture.Library{Soname: "liba.so.1"}.Build(f))
	tree.Write("/etc/ld.so.conf", "/usr/lib\n")
	tree.Ldconfig()
	f.Add([]byte(tree.Read("/etc/ld.so.cache")))
	f.Fuzz(func(t *testing.T, data []byte) {
		cache, _ := parseCache(data)
		for name := range cache {
			if !strings.Contains(string(data), name) {
				t.Errorf("%q is not in the data", name)
			}
		}
	})
}

func FuzzObject(f *testing.F) {
	low := fixture.Library{Soname: "liblow.so", Defines: []string{"low"}, Version: "V"}
	f.Add(fixture.Library{Soname: "a.so", Uses: low.Defines, Needs: []fixture.Library{low}, Flags: []string{"-Wl,-z,noseparate-code,-s"}}.Build(f))
	f.Fuzz(func(t *testing.T, data string) {
		if o, err := parseObject(strings.NewReader(data)); o == nil && err == nil {
			t.Error("neither a library nor an error")
		}
	})
}
