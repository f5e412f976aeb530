package disk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestForgetVolumes(t *testing.T) {
	tree := t.TempDir()
	const environment, options = "# GRUB Environment Block\nsaved_entry=a\n", "kernelopts=root=/dev/mapper/rootvg-rootlv ro\n"
	files := map[string][2]string{
		"etc/default/grub": {
			"# root=kept\nGRUB_CMDLINE_LINUX=\"console=ttyS0 resume=/dev/mapper/rl-swap rd.lvm.lv=rl/root rd.lvm.lv=rl/swap rd.luks=0 rootdelay=300 rd.lvm.vg=rl\"\n",
			"# root=kept\nGRUB_CMDLINE_LINUX=\"console=ttyS0 rd.luks=0 rootdelay=300\"\n",
		},
		"etc/default/grub.d/a.cfg": {`A='rd.lvm.lv=rl/usr quiet'; B="x root=$(cat f) nfsroot=y"`, `A=' quiet'; B="x nfsroot=y"`},
		"etc/kernel/cmdline":       {"root=UUID=1 ro rootfstype=xfs rootflags=\"a,b\"\n", " ro\n"},
		"etc/dracut.conf.d/a.conf": {`kernel_cmdline+=" rd.md.uuid=1:2 "`, `kernel_cmdline+=" "`},
		"boot/efi/EFI/a/grubenv":   {environment + options + "##", environment + strings.Repeat("#", len(options)+2)},
	}
	for name, text := range files {
		put(t, tree, name, text[0])
	}
	resume := put(t, tree, "etc/initramfs-tools/conf.d/resume", "RESUME=UUID=1\n")
	shell(t, tree, "mkdir boot/grub2; ln -s ../efi/EFI/a/grubenv boot/grub2")
	var notes string
	must(t, ForgetVolumes(tree, func(note string) { notes += note + "\n" }))
	for name, text := range files {
		if got, err := os.ReadFile(filepath.Join(tree, name)); err != nil || string(got) != text[1] {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := os.Stat(resume); err == nil {
		t.Error("the swap volume is still named")
	}
	wantMatch(t, notes, "rd.lvm.lv=rl/root .* from /etc/default/grub\n", "kernelopts", "conf.d/resume")
	must(t, ForgetVolumes(tree, func(note string) { t.Errorf("a second run: %s", note) }))
}
