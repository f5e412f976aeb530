package provisioners

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// Boot is what a tree needs to know about the disk that it will be written to.
type Boot struct {
	OS                  recipes.OS
	Arch                arch.Arch
	Kernel              string
	RootUUID, ESPSerial string
}

// InstallBootLoader fills /boot/efi. grub-install and update-grub want a block device, and the tree has none yet.
// On a node, update-grub replaces the menu with one that has the same arguments.
func (p Provisioner) InstallBootLoader(ctx context.Context, b Boot) error {
	args, err := p.run(ctx, nil, "sh", "-c",
		`for f in /etc/default/grub /etc/default/grub.d/*.cfg; do [ ! -r "$f" ] || . "$f"; done; printf '%s ' "$GRUB_CMDLINE_LINUX" "$GRUB_CMDLINE_LINUX_DEFAULT"`)
	if err != nil {
		return err
	}
	find := fmt.Sprintf("search --no-floppy --fs-uuid --set=root %s\n", b.RootUUID)
	pointer := find + "set prefix=($root)" + b.OS.GRUBFolder + "\nconfigfile $prefix/grub.cfg\n"
	args = strings.Join(strings.Fields(args), " ")
	start := fmt.Sprintf("linux /boot/vmlinuz-%s root=UUID=%s ro %s\ninitrd %s\nboot\n", b.Kernel, b.RootUUID, args, fmt.Sprintf(b.OS.Initrd, b.Kernel))
	if lock.PackageFormat(b.OS) == lock.RPM {
		if err := p.do(ctx, bootEntry(b, args)...); err != nil {
			return err
		}
		start = "set default=0\nset timeout=0\ninsmod blscfg\nblscfg\n"
	}
	// On a busy emulated CPU, udev can take longer than the usual 90 s to name the partition.
	fstab := fmt.Sprintf("UUID=%s / ext4 errors=remount-ro 0 1\nUUID=%s /boot/efi vfat umask=0077,x-systemd.device-timeout=10min 0 2\n", b.RootUUID, b.ESPSerial)
	return p.do(ctx,
		Action{Write: []File{
			textFile(b.OS.GRUBFolder+"/grub.cfg", find+start),
			// A signed GRUB has its distribution's folder built in.
			textFile("/boot/efi/EFI/"+b.OS.Distribution+"/grub.cfg", pointer),
			textFile("/boot/efi/EFI/BOOT/grub.cfg", pointer),
		}},
		// The user's provisioners may have added mounts of their own, which have to come after the root's.
		Action{Run: []string{"sh", "-ec", `rest=$(grep -vxF -e "$0" -e '# UNCONFIGURED FSTAB FOR BASE SYSTEM' /etc/fstab || true); printf '%s%s\n' "$0" "$rest" >/etc/fstab`, fstab}},
		// A new VM has no boot entries, and starts from the path for removable media.
		Action{Run: []string{"cp", b.OS.Shim, "/boot/efi/" + b.Arch.BootLoader()}},
		Action{Run: []string{"cp", b.OS.GRUB, "/boot/efi/EFI/BOOT/grub" + b.Arch.EFI + ".efi"}},
	)
}

// bootEntry is for Enterprise Linux, whose kernels add themselves to the menu by the Boot Loader Specification.
func bootEntry(b Boot, args string) []Action {
	options := fmt.Sprintf("root=UUID=%s ro %s", b.RootUUID, args)
	entry := fmt.Sprintf("title %s (%s)\nversion %[2]s\nlinux /boot/vmlinuz-%[2]s\ninitrd %s\noptions %s\n", b.OS.Name, b.Kernel, fmt.Sprintf(b.OS.Initrd, b.Kernel), options)
	// The kernel's own entry has the build host's arguments, if its script got that far.
	const script = `rm -f /boot/loader/entries/*.conf
cp "/lib/modules/$0/vmlinuz" "/boot/vmlinuz-$0"
[ ! -f /etc/default/grub ] || sed -Ei '/^GRUB_(ENABLE_BLSCFG|CMDLINE_LINUX(_DEFAULT)?)=/d' /etc/default/grub
printf 'GRUB_ENABLE_BLSCFG=true\nGRUB_CMDLINE_LINUX="%s"\n' "$1" >>/etc/default/grub`
	return []Action{
		{Run: []string{"sh", "-ec", script, b.Kernel, args}},
		{Write: []File{textFile("/boot/loader/entries/hpcimage-"+b.Kernel+".conf", entry), textFile("/etc/kernel/cmdline", options+"\n")}},
	}
}
