package kmod_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

var sample = fixture.Module{
	Info:    []string{"name=nvidia", "version=550.163.01", "license=Dual MIT/GPL", "firmware=a.bin", "firmware=b.bin", "vermagic=6.12.0-1 SMP modversions "},
	Imports: map[string]uint32{"kmalloc_x": 0x11, "printk_x": 0xfedcba98},
	Exports: map[string]uint32{"nvidia_p2p_get_pages": 0x22, "nvidia_p2p_put_pages": 0x33},
}

func TestModuleAgreesWithKmod(t *testing.T) {
	tree := fixture.New(t)
	tree.Write("/m.ko", sample.Build(t))
	m, err := kmod.ParseModule([]byte(fixture.Run(t, "", tree.Read("/m.ko"), "xz", "-c")))
	tree.Must(err)

	for name, got := range map[string]string{"version": m.Version, "license": m.License, "firmware": strings.Join(m.Firmware, "\n")} {
		if want := fixture.Run(t, tree.Dir, "", "modinfo", "-F", name, "./m.ko"); got+"\n" != want {
			t.Errorf("%s is %q, and modinfo says %q", name, got, want)
		}
	}
	var versions string
	for _, name := range m.Imports {
		versions += fmt.Sprintf("%#08x\t%s\n", m.Wants[name], name)
	}
	if want := fixture.Run(t, tree.Dir, "", "modprobe", "--dump-modversions", "./m.ko"); versions != want {
		t.Errorf("the imports are\n%s\nand modprobe says\n%s", versions, want)
	}
	want := map[string]kmod.CRC{"nvidia_p2p_get_pages": 0x22, "nvidia_p2p_put_pages": 0x33}
	if m.Name != "nvidia" || m.Kernel != "6.12.0-1" || m.Signed || !maps.Equal(m.Exports, want) {
		t.Errorf("got %+v", m)
	}
}

func TestSigner(t *testing.T) {
	m, err := kmod.ParseModule([]byte(fixture.Sign(t, sample.Build(t), "DKMS module signing key")))
	if err != nil || !m.Signed || m.Signer != "DKMS module signing key" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestIndex(t *testing.T) {
	index := kmod.ParseIndex("/m", "updates/a-b.ko.xz: kernel/c.ko /abs/d.ko\nnot a line\nkernel/c.ko:\n")
	if e := index["a_b"]; len(index) != 2 || e.Path != "/m/updates/a-b.ko.xz" || !slices.Equal(e.Needs, []string{"/m/kernel/c.ko", "/abs/d.ko"}) {
		t.Errorf("got %v", index)
	}
}

func FuzzModule(f *testing.F) {
	f.Add([]byte(sample.Build(f)))
	f.Add([]byte(fixture.Module{Info: sample.Info, Imports: sample.Imports, SizedVersions: true}.Build(f)))
	f.Add([]byte(fixture.Sign(f, sample.Build(f), "key")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := kmod.ParseModule(data); err == nil && (!slices.IsSorted(m.Imports) || m.Signer != "" && !m.Signed) {
			t.Errorf("got %+v", m)
		}
	})
}

func FuzzIndexAndSymvers(f *testing.F) {
	f.Add("kernel/a.ko.xz: kernel/b.ko\n0x12345678\tprintk\tvmlinux\tEXPORT_SYMBOL\t\n")
	f.Fuzz(func(t *testing.T, text string) {
		for name, entry := range kmod.ParseIndex("/m", text) {
			if kmod.NameOf(entry.Path) != name {
				t.Errorf("%q is listed as %q", entry.Path, name)
			}
		}
		for symbol := range kmod.ParseSymvers(text).Exports {
			if !strings.Contains(text, symbol) {
				t.Errorf("%q is not in the text", symbol)
			}
		}
	})
}
