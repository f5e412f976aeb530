package check

import (
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
)

func TestDrift(t *testing.T) {
	built := func(t testing.TB) *image {
		i := newImage(t)
		i.manifest.Packages = []manifest.Package{
			{Name: "libc6", Version: "2.41-12", Format: "deb"}, {Name: "ucx", Version: "1.20.1", Format: "conda"},
		}
		i.promise()
		i.dpkg("libc6", "2.41-12", "install")
		return i
	}
	more := func(stanza string) func(*image) { return func(i *image) { i.Append("/var/lib/dpkg/status", stanza) } }
	play(t, built, []scenario{
		{"as built", all(), ""},
		{"a package was upgraded", func(i *image) { i.dpkg("libc6", "2.41-12+deb13u1", "install") }, "package-changed"},
		{"one was added", more("Package: ucx\nStatus: install ok installed\nVersion: 1.20.1\n"), "package-changed"},
		{"one left only its settings", more("Package: vim\nStatus: deinstall ok config-files\nVersion: 9\n"), ""},
		{"one was removed", func(i *image) { i.Replace("/var/lib/dpkg/status", " installed", " half-installed") }, "package-changed"},
	})

	i := built(t)
	i.access = observed
	inService(i)
	i.dpkg("libc6", "2.42-1", "install")
	if c := finding(t, i.check(), "packages/changed"); c.Status != report.Warn || !strings.Contains(c.Evidence, "libc6 2.41-12 to 2.42-1") {
		t.Errorf("a node in service gives %+v", c)
	}
}

func TestFilesThatNoRecipeLists(t *testing.T) {
	const compiler, other = libs + "/libnvidia-ptxjitcompiler.so.1", libs + "/libother.so.1"
	play(t, func(t testing.TB) *image {
		i := newImage(t)
		i.Write(compiler, "compiler")
		i.Write(other, "other")
		i.Write("/usr/share/doc/copyright", "text")
		status := ""
		for name, files := range map[string][]string{
			"libcuda1": {libs + "/nvidia/current/libcuda.so." + driverAt, "/usr/share/doc/copyright"}, "libptx": {compiler}, "libother": {other},
		} {
			list := ""
			for _, file := range files {
				list += fixture.Run(t, i.Dir, "", "md5sum", file[1:])
			}
			i.Write("/var/lib/dpkg/info/"+name+":amd64.md5sums", list)
			status += "Package: " + name + "\nStatus: install ok installed\n" + map[bool]string{true: "Source: driver (1)\n"}[name != "libother"] + "\n"
		}
		i.Write("/var/lib/dpkg/status", status)
		return i
	}, []scenario{
		{"as packaged", all(), ""},
		{"libcuda is edited", func(i *image) { i.Append(libs+"/nvidia/current/libcuda.so."+driverAt, "x") }, "file-changed"},
		{"a finding says more", remove(libs + "/nvidia/current/libcuda.so." + driverAt), "library-missing"},
		{"one that only mentions its name does not", func(i *image) {
			i.Remove(compiler)
			i.Write("/etc/ld.so.preload", "/nowhere/libnvidia-ptxjitcompiler-shim.so\n")
		}, "file-missing preload-broken"},
		{"its compiler is gone", remove(compiler), "file-missing"},
		{"it is diverted", all(remove(compiler), write("/var/lib/dpkg/diversions", compiler+"\n/elsewhere\n:\n")), ""},
		{"documents are left out", remove("/usr/share/doc"), ""},
		{"another source's file", remove(other), ""},
	})
}
