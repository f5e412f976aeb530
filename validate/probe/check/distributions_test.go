package check

import (
	"fmt"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
)

// rpm has the real tools build an empty package and enter it in the tree's database.
func (i *image) rpm(name, version, release string) {
	work := fixture.New(i.T)
	work.Write("/p.spec", fmt.Sprintf("Name: %s\nVersion: %s\nRelease: %s\nSummary: s\nLicense: l\nBuildArch: noarch\n%%description\n%%files\n", name, version, release))
	fixture.Run(i.T, work.Dir, "", "rpmbuild", "-bb", "--dbpath", work.Dir+"/db", "-D", "_topdir "+work.Dir, "-D", "_tmppath "+work.Dir, "p.spec")
	fixture.Run(i.T, work.Dir, "", "rpm", "--dbpath", i.Dir+"/var/lib/rpm", "--install", "--justdb", "--nodeps", "--force",
		fmt.Sprintf("RPMS/noarch/%s-%s-%s.noarch.rpm", name, version, release))
}

// newEL lays the image out as Enterprise Linux 8 does: boot entries with a variable, dracut's file, and a
// list of symbols without the headers.
func newEL(t testing.TB) *image {
	i := newImage(t)
	i.Remove("/boot/grub")
	i.Write("/boot/grub2/grub.cfg", "load_env\nset default=\"${saved_entry}\"\n  set kernelopts=\"ro\"\nblscfg\n")
	i.Write("/boot/grub2/grubenv", "# GRUB Environment Block\nsaved_entry=id-"+release+"\nkernelopts=ro console=ttyS0\n####")
	i.Write("/boot/loader/entries/id-"+release+".conf", "linux /vmlinuz-"+release+"\noptions $kernelopts $tuned_params\n")
	i.Write("/boot/loader/entries/id-0-rescue.conf", "linux /vmlinuz-0-rescue-id\noptions $kernelopts\n")
	i.Write("/boot/vmlinuz-0-rescue-id", "kernel")
	i.Write("/boot/initramfs-"+release+".img", i.Read("/boot/initrd.img-"+release))
	i.Remove("/boot/initrd.img-" + release)
	i.Write(modulesAt+"/symvers.gz", fixture.Run(t, "", i.Read("/usr/src/headers/Module.symvers"), "gzip"))
	i.Remove("/usr/src/headers")
	return i
}

func TestEnterpriseLinux(t *testing.T) {
	const grubenv = "/boot/grub2/grubenv"
	manager := func(i *image) { i.rpm("nvidia-fabric-manager", driverAt, "1") }
	automatic := func(i *image) {
		i.rpm("kernel-core", "6.12.9", "1.el9")
		i.Link("/etc/systemd/system/timers.target.wants/dnf-automatic-install.timer", "x")
	}
	listed := func(i *image) {
		i.rpm("libibverbs", "54.0", "1.el9")
		i.manifest.Packages = []manifest.Package{{Name: "libibverbs", Version: "0:54.0-1.el9", Format: "rpm"}}
		i.promise()
	}
	play(t, newEL, []scenario{
		{"healthy", all(), ""},
		{"the variable lacks an argument", func(i *image) { i.Replace(grubenv, " console=ttyS0", "") }, "kernel-argument-missing"},
		{"it overrides an option", func(i *image) { i.Replace(grubenv, "=ro", "=nvidia.NVreg_EnableStreamMemOPs=0") }, "ibgda-driver-options-missing"},
		{"the rescue kernel is the default", func(i *image) { i.Replace(grubenv, release, "0-rescue") }, "wrong-kernel"},
		{"dracut keeps nouveau out", func(i *image) {
			i.Replace(ourOptions, "blacklist nouveau", "")
			i.Replace(grubenv, "=ro", "=rd.driver.blacklist=nouveau")
		}, ""},
		{"no initramfs", remove("/boot/initramfs-" + release + ".img"), "boot-file-damaged"},
		{"a module of the release before", func(i *image) {
			i.rebuild(gdrdrv, nil, []string{"vermagic=6.12.8-amd64 SMP"})
			i.Link(modulesAt+"/weak-updates/gdrdrv.ko", moduleAt(gdrdrv))
			i.Replace(modulesAt+"/modules.dep", moduleFiles[gdrdrv], "weak-updates/gdrdrv.ko")
		}, ""},
		{"packages as built", listed, ""},
		{"one was upgraded", all(listed, func(i *image) { i.rpm("libibverbs", "57.0", "1.el9") }), "package-changed"},
		{"a fabric manager that is not held", manager, "?fabric-manager-version-mismatch"},
		{"one that is excluded", all(manager, write("/etc/dnf/dnf.conf", "[main]\nexclude=kernel* nvidia-fabric*\n")), ""},
		{"one that is locked", all(manager, write("/etc/dnf/plugins/versionlock.list", "nvidia-fabric-manager-0:"+driverAt+"-1.*\n")), ""},
		{"NCCL for CUDA 13", func(i *image) { i.rpm("libnccl", "2.26.2", "1+cuda13.0") }, "cuda-newer-than-driver"},
		{"automatic kernels without headers", automatic, "?modules-missing-for-kernel"},
		{"and with them", all(automatic, func(i *image) { i.rpm("kernel-devel-matched", "6.12.9", "1.el9") }), ""},
	})
}

func TestUbuntu(t *testing.T) {
	prebuilt := func(i *image) {
		const file = "kernel/nvidia-550srv/nvidia-current-open.ko.zst"
		i.Write(modulesAt+"/"+file, fixture.Run(i.T, "", i.Read(moduleAt(nvidia)), "zstd"))
		i.Replace(modulesAt+"/modules.dep", moduleFiles[nvidia], file)
	}
	longNames := func(crc uint32) func(*image) {
		return func(i *image) {
			m := i.modules[peermem]
			m.SizedVersions = true
			i.modules[peermem] = m
			i.rebuild(peermem, map[string]uint32{"p2p_get": 2, peerAPI: crc}, nil)
		}
	}
	const menu = `if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="0"
fi
menuentry 'Ubuntu' {
	linux	/vmlinuz-%s root=LABEL=root ro console=ttyS0 $vt_handoff
	initrd	/initrd.img-%[1]s
}
menuentry 'Ubuntu, recovery' {
	linux	/vmlinuz-` + release + ` ro recovery
}`
	play(t, newImage, []scenario{
		{"prebuilt modules among the kernel's own", prebuilt, ""},
		{"versions of varying size", longNames(3), ""},
		{"that disagree", longNames(9), "peermem-symbol-version-mismatch"},
		{"update-grub's menu, with /boot on a partition", write("/boot/grub/grub.cfg", fmt.Sprintf(menu, release)), ""},
		{"with a kernel that is gone", write("/boot/grub/grub.cfg", fmt.Sprintf(menu, "6.8.0-1")), "boot-loader-broken"},
		{"nouveau is aliased away", write("/lib/modprobe.d/nvidia-graphics-drivers.conf", "blacklist nouveau\nalias nouveau off\n"), ""},
		{"a pinned fabric manager", all(write("/etc/apt/preferences.d/nvidia", "Package: nvidia-fabricmanager*\nPin: version 550.*\n"), func(i *image) {
			i.dpkg("nvidia-fabricmanager-550", driverAt+"-0ubuntu1", "install")
		}), ""},
	})
}
