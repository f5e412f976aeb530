package initramfs_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/initramfs"
)

func read(data string) (initramfs.Files, error) {
	return initramfs.Read(strings.NewReader(data), int64(len(data)), func(name string) bool { return strings.HasSuffix(name, ".conf") })
}

func TestArchivesOfTheRealCpio(t *testing.T) {
	tree := fixture.New(t)
	tree.Write("/early.ko", strings.Repeat("x", 9001))
	tree.Write("/etc/a.conf", "first")
	tree.Write("/etc/b.conf", "old")
	tree.Write("/zeros", strings.Repeat("\x00", 1<<19))
	tree.Link("/link.conf", "zeros")
	archive := func(names ...string) string {
		return fixture.Run(t, tree.Dir, strings.Join(names, "\n"), "cpio", "--quiet", "-o", "-H", "newc")
	}
	early, main := archive("early.ko"), archive("./etc", "./etc/a.conf", "zeros", "etc/b.conf", "link.conf")
	tree.Write("/etc/b.conf", "appended")

	for _, tool := range []string{"cat", "zstd", "gzip", "xz"} {
		t.Run(tool, func(t *testing.T) {
			packed, appended := fixture.Run(t, "", main, tool), archive("etc/b.conf")
			if tool == "xz" {
				appended = fixture.Run(t, "", appended, tool)
			}
			files, err := read(early + packed + "\x00\x00\x00\x00" + appended)
			if err != nil {
				t.Fatal(err)
			}
			want := []string{"/early.ko", "/etc/a.conf", "/etc/b.conf", "/link.conf", "/zeros"}
			if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
				t.Errorf("got %q", got)
			}
			if string(files["/etc/a.conf"]) != "first" || string(files["/etc/b.conf"]) != "appended" || files["/zeros"] != nil {
				t.Errorf("a.conf is %q and b.conf is %q", files["/etc/a.conf"], files["/etc/b.conf"])
			}
			if _, err := read(early + packed[:len(packed)/2]); err == nil {
				t.Error("half an archive was accepted")
			}
		})
	}
}

// dracut links identical files, and cpio stores their content once.
func TestHardLinksShareTheirContent(t *testing.T) {
	tree := fixture.New(t)
	tree.Write("/a.conf", "shared")
	tree.Must(os.Link(tree.Dir+"/a.conf", tree.Dir+"/copy"))
	for _, order := range []string{"a.conf\ncopy", "copy\na.conf"} {
		files, err := read(fixture.Run(t, tree.Dir, order, "cpio", "--quiet", "-o", "-H", "newc"))
		if _, listed := files["/copy"]; err != nil || !listed || string(files["/a.conf"]) != "shared" {
			t.Errorf("got %q, %v", files, err)
		}
	}
}

func TestSymbolicLinksAreFollowed(t *testing.T) {
	tree := fixture.New(t)
	tree.Write("/real/a.conf", "content")
	tree.Link("/alias", "/real")
	tree.Link("/etc/a.conf", "../alias/a.conf")
	tree.Link("/loop.conf", "loop.conf")
	files, err := read(fixture.Run(t, tree.Dir, "etc/a.conf\nalias\nreal/a.conf\nloop.conf", "cpio", "--quiet", "-o", "-H", "newc"))
	if err != nil || string(files["/etc/a.conf"]) != "content" || files["/loop.conf"] != nil {
		t.Errorf("got %q, %v", files, err)
	}
}

func TestDamageIsNotAnUnknownFormat(t *testing.T) {
	if _, err := read("\x02\x21\x4c\x18 lz4"); !errors.Is(err, initramfs.ErrFormat) {
		t.Errorf("lz4 gives %v", err)
	}
	for _, data := range []string{"", "\x00\x00", strings.Repeat("junk", 100)} {
		if _, err := read(data); err == nil || errors.Is(err, initramfs.ErrFormat) {
			t.Errorf("%.8q gives %v", data, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	plain := fixture.Cpio(map[string]string{"etc/a.conf": "options a b=1", "m.ko": "module"})
	f.Add(plain)
	f.Add(plain + fixture.Run(f, "", plain, "zstd") + fixture.Run(f, "", plain, "gzip"))
	f.Fuzz(func(t *testing.T, data string) {
		files, _ := read(data)
		for name, content := range files {
			if name[0] != '/' || content != nil && !strings.HasSuffix(name, ".conf") {
				t.Errorf("got %q with %d bytes", name, len(content))
			}
		}
	})
}
