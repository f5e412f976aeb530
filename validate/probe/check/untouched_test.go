package check

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

func TestInspectedSparesOnlyWhatIsUntouched(t *testing.T) {
	const large = "/opt/large"
	play(t, func(t testing.TB) *image {
		// The digest is wrong, which shows whether the file was read.
		i := newGate(t)
		i.Write(large, strings.Repeat("x", 4<<20))
		i.manifest.Expect.Files = []manifest.File{{Path: large, Size: 4 << 20, SHA256: "other"}}
		i.promise()
		i.options.Inspected = true
		return i
	}, []scenario{
		{"untouched", all(), ""},
		{"not inspected", func(i *image) { i.options.Inspected = false }, "file-changed"},
		{"written since the boot", write("/proc/stat", "cpu 0\nbtime 1\n"), "file-changed"},
		{"written since the manifest", func(i *image) { time.Sleep(20 * time.Millisecond); i.Write(large, i.Read(large)) }, "file-changed"},
	})
}

// newInspected is a guest whose tree this probe has inspected. Whatever happens to it next is later than the seal.
func newInspected(t testing.TB) *image {
	i := newRehearsal(t)
	for _, file := range []string{"/etc/environment", "/etc/alternatives/README", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d/README"} {
		i.Write(file, "")
	}
	i.promise()
	i.options.Inspected, i.options.SameProbe = true, true
	// File times advance by the kernel's ticks.
	time.Sleep(20 * time.Millisecond)
	return i
}

func linksAgain(r report.Report) bool {
	return slices.ContainsFunc(r.Checks, func(c report.Check) bool { return c.Name() == report.CheckLibraries })
}

func TestSoftwareIsInspectedAgainUnlessNothingHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*image)
		again  bool
	}{
		"nothing":                    {all(), false},
		"what every boot writes":     {all(write("/etc/hostname", "a"), write("/boot/grub/grubenv", ""), write("/run/a/b", "")), false},
		"a new menu":                 {func(i *image) { i.Write("/boot/grub/grub.cfg", i.Read("/boot/grub/grub.cfg")) }, true},
		"another probe":              {func(i *image) { i.options.SameProbe = false }, true},
		"no inspection":              {func(i *image) { i.options.Inspected = false }, true},
		"a clock behind the build's": {write("/proc/stat", "cpu 0\nbtime 1\n"), true},
		"another command line":       {write("/proc/cmdline", "ro console=ttyS0 quiet"), true},
		"a mount":                    {write("/proc/self/mountinfo", "36 35 254:2 /old /usr/lib/x86_64-linux-gnu/a rw - ext4 /dev/vda2 rw\n"), true},
		"options for this boot":      {write("/run/modprobe.d/a.conf", ""), true},
		"a new library":              {write("/usr/local/lib/liba.so", ""), true},
	} {
		t.Run(name, func(t *testing.T) {
			i := newInspected(t)
			c.change(i)
			i.options.Progress = t.Output()
			if r := i.check(); linksAgain(r) != c.again || r.Verdict != report.Passed {
				t.Errorf("again is %v:\n%s", !c.again, r.Listing())
			}
		})
	}
}

// This holds softwareInputs against what the checks really read.
func TestSparingHidesNoFailure(t *testing.T) {
	failures := func(r report.Report) (ids []string) {
		for _, c := range r.Checks {
			if c.Status == report.Fail {
				ids = append(ids, c.ID)
			}
		}
		return ids
	}
	i := newInspected(t)
	files, err := rootfs.Root(i.Dir).Files("/", nil)
	i.Must(err)
	spared := 0
	for _, file := range files {
		if within(file, []string{"/proc", "/sys", "/tools", "/calls", manifest.Path}) {
			continue
		}
		for _, damage := range []func() error{func() error { return os.Truncate(i.Dir+file, 1) }, func() error { return os.Remove(i.Dir + file) }} {
			content := i.Read(file)
			i.Must(damage())
			i.options.SameProbe = true
			if r := i.check(); !linksAgain(r) {
				spared++
				i.options.SameProbe = false
				if got, want := failures(r), failures(i.check()); !slices.Equal(got, want) {
					t.Errorf("with %s damaged, got %v, want %v", file, got, want)
				}
			}
			i.Write(file, content)
			i.promise()
			time.Sleep(10 * time.Millisecond)
		}
	}
	if spared == 0 {
		t.Error("nothing was ever spared")
	}
}
