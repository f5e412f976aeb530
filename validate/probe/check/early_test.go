package check

import (
	"path"
	"testing"
)

func TestPromisedModulesAreInTheInitramfs(t *testing.T) {
	promise := func(name string, held ...string) func(*image) {
		return func(i *image) {
			files := map[string]string{"init": "", "etc/modprobe.d/zz.conf": i.Read(ourOptions)}
			for _, module := range held {
				files[path.Join("usr/lib/modules", release, module+".ko.xz")] = ""
			}
			i.initramfs(files)
			i.Write("/lib/modules/"+release+"/modules.builtin", "kernel/drivers/hv/hv_vmbus.ko\n")
			dep := "/lib/modules/" + release + "/modules.dep"
			i.Write(dep, i.Read(dep)+"kernel/nvme.ko.xz: kernel/nvme-core.ko.xz\nkernel/nvme-core.ko.xz:\n")
			i.manifest.Expect.InitramfsModules = []string{name}
			i.promise()
		}
	}
	play(t, newImage, []scenario{
		{"there", promise("nvme", "nvme", "nvme-core"), ""},
		{"built in", promise("hv_vmbus"), ""},
		{"missing", promise("hv_storvsc"), "initramfs-lacks-driver"},
		{"without what it needs", promise("nvme", "nvme"), "initramfs-lacks-driver"},
	})
}
