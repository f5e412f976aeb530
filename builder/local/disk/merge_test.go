package disk

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

const rootLine = "LABEL=root / ext4 defaults 0 1\n"

// twoVolumes makes a disk with this fstab, and a second volume that holds the file "inside".
func twoVolumes(t *testing.T, label, fstab string) string {
	t.Helper()
	dir := t.TempDir()
	put(t, dir, "root/etc/fstab", fstab)
	put(t, dir, "root/covered/file", "")
	put(t, dir, "second/inside", "found")
	second := "label-id: 0x1234abcd\nstart=1MiB,size=2MiB\nstart=3MiB,type=5\nstart=4MiB,size=2MiB"
	if label == "gpt" {
		second = "start=1MiB,size=2MiB\nstart=4MiB,size=2MiB,name=\"sécond one\",uuid=AAAAAAAA-0000-4000-8000-00000000000B"
	}
	shell(t, dir, fmt.Sprintf(`mkdir -p root/var/lib; ln -s /var/home root/home; printf 'label: %s\n%s\n' | table 8M
mke2fs -qF -t ext4 -L root -d root volume 2M; part 1
mke2fs -qF -t ext4 -L 'my "data"' -U 0b1e5c52-7d0a-4c5e-9d57-3a1f4c6e8b20 -d second volume 2M; part 4`, label, second))
	return dir + "/disk"
}

func TestAVolumeIsFoundByEachOfItsNames(t *testing.T) {
	for label, sources := range map[string][]string{
		"gpt": {
			"UUID=0b1e5c52-7d0a-4c5e-9d57-3a1f4c6e8b20", `UUID="0B1E5C52-7D0A-4C5E-9D57-3A1F4C6E8B20"`, "/dev/disk/by-uuid/0b1e5c52-7d0a-4c5e-9d57-3a1f4c6e8b20",
			`LABEL="my\040"data""`, `/dev/disk/by-label/my\x20\x22data\x22`, `PARTLABEL=sécond\040one`, "PARTUUID=aaaaaaaa-0000-4000-8000-00000000000b",
			"/dev/vda2", "/dev/nvme0n1p2",
		},
		"dos": {"PARTUUID=1234abcd-05", "/dev/sda5"},
	} {
		for _, source := range sources {
			t.Run(source, func(t *testing.T) {
				tree, _, err := extract(t, twoVolumes(t, label, rootLine+" "+source+"\t/boot/ ext4\r\n"))
				must(t, err)
				wantMatch(t, shell(t, tree, "cat boot/inside etc/fstab; ls boot"), "^foundinside\n$")
			})
		}
	}
}

func TestTheFstabSuitsASingleVolume(t *testing.T) {
	const others = "# ours\ntmpfs /dev/shm tmpfs noexec 0 0\nserver:/x /x nfs defaults\nLABEL=scratch /scratch xfs nofail\n/dev/sda1 /mnt auto nofail\n/swap.img none swap sw\n"
	for name, c := range map[string]struct{ fstab, at, want, note string }{
		"other mounts":  {others + "/dev/sda2 /srv ext4 defaults", "srv", others, `Taking /srv from partition 2 \(ext4\)`},
		"options":       {`/dev/sda2 /a\040b/c ext4 rw,nodev,noexec,noatime`, "a b/c", `/a\040b/c /a\040b/c none bind,nodev,noexec 0 0` + "\n", ""},
		"those of /usr": {"/dev/sda2 /usr ext4 nodev", "usr", "", "/usr is now a folder of the root, without the options nodev"},
		"twice":         {"/dev/sda2 /var/tmp ext4\n/dev/sda2 /tmp ext4\n", "tmp", "/tmp /var/tmp none bind 0 0\n", ""},
		"a link":        {"/dev/sda2 /home ext4", "var/home", "", ""},
		"covered files": {"/dev/sda2 /covered ext4", "covered", "", "covers.*left out: 1"},
		"lost swap":     {"/dev/sda2 /srv ext4\nUUID=1 none swap sw\nUUID=2 /boot/efi vfat", "srv", "", "Removing UUID=1 from /etc/fstab"},
	} {
		t.Run(name, func(t *testing.T) {
			tree, notes, err := extract(t, twoVolumes(t, "gpt", rootLine+c.fstab))
			must(t, err)
			wantMatch(t, notes, c.note)
			wantMatch(t, shell(t, tree+"/"+c.at, "ls"), "^inside\n$")
			if got, err := os.ReadFile(tree + "/etc/fstab"); err != nil || string(got) != c.want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestABindMountDoesNotHandItsOptionsDown(t *testing.T) {
	restricted, lines := map[string][]string{}, ""
	for _, m := range parseFstab([]string{"a /var xfs nodev,noexec", "b /var/log xfs nodev", "c /var/lib/docker xfs defaults", "d /home xfs defaults"}) {
		lines += keepRestrictions(m, restricted, func(note string) { t.Error(note) })
	}
	wantMatch(t, lines, "^/var /var none bind,nodev,noexec 0 0\n/var/log /var/log none bind,nodev,exec 0 0\n/var/lib/docker /var/lib/docker none bind,dev,exec,relatime 0 0\n$")
}

func TestAnFstabThatDoesNotFitTheDiskIsRefused(t *testing.T) {
	for fstab, want := range map[string]string{
		"/dev/mapper/boot /boot ext4": `line 2 .* /boot: /dev/mapper/boot is not on the disk\n.*nofail`,
		"":                            `partition 2 \(ext4\) holds files.*\nGive it a line`,
		"/dev/sda2 /etc/fstab ext4":   `not a folder.*\nCorrect`,
	} {
		_, _, err := extract(t, twoVolumes(t, "gpt", rootLine+fstab))
		wantError(t, err, want)
	}
}

// The layout is that of AlmaLinux's cloud images: a BIOS boot loader, the ESP, and XFS for /boot and the root.
func TestEnterpriseLinuxBecomesOneTree(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, "root/etc/fstab", "LABEL=root / xfs defaults 0 0\nUUID=7B77-95E7 /boot/efi vfat umask=0077 0 2\nLABEL=boot /boot xfs defaults 0 0\n")
	put(t, dir, "boot/vmlinuz", "kernel")
	put(t, dir, "EFI/almalinux/grubx64.efi", "loader")
	shell(t, dir, makeXFS+`mkdir -p root/{boot,var/lib} boot/efi
printf 'label: gpt\nstart=1MiB,size=1MiB,type=21686148-6449-6E6F-744E-656564454649\nsize=8MiB,type=U\nsize=300MiB\nsize=300MiB\n' | table 612M
seq 9999 >volume; part 1; mkfs.vfat -C -i 7B7795E7 volume 8192; mcopy -i volume -s EFI ::/; part 2; xfs boot -L boot; part 10; xfs root -L root; part 310`)
	tree, _, err := extract(t, dir+"/disk")
	must(t, err)
	sampled := t.TempDir()
	must(t, Sample(t.Context(), dir+"/disk", diskfile.Raw, sampled))
	for _, tree := range []string{tree, sampled} {
		wantMatch(t, shell(t, tree, "cat boot/vmlinuz boot/efi/EFI/almalinux/grubx64.efi; ls -A"), "^kernelloaderboot\netc\nvar\n$")
	}

	shell(t, dir, "mdeltree -i disk@@2M ::/EFI")
	tree, _, err = extract(t, dir+"/disk")
	must(t, err)
	wantMatch(t, shell(t, tree, "find boot/efi"), "^boot/efi\n$")

	shell(t, dir, "truncate -s 300M volume; mkfs.btrfs -q -L boot volume; dd if=/dev/zero of=disk bs=1M seek=10 count=1 conv=notrunc; part 10")
	_, _, err = extract(t, dir+"/disk")
	wantError(t, err, `mounts /boot: partition 3 \(btrfs\)`)
	if err := Sample(t.Context(), dir+"/disk", diskfile.Raw, t.TempDir()); !errors.Is(err, ErrNoRoot) {
		t.Errorf("a sample of it all: %v", err)
	}
	must(t, Sample(t.Context(), dir+"/disk", diskfile.Raw, t.TempDir(), "etc"))
}
