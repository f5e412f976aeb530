package rootfs_test

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/fixture"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

func TestLinksStayInside(t *testing.T) {
	outer := fixture.New(t)
	outer.Write("/outside", "host")
	tree := fixture.Tree{T: t, Dir: outer.Dir + "/root"}
	tree.Write("/usr/lib/real", "inside")
	tree.Write("/outside", "inside")
	tree.Link("/lib", "usr/lib")
	tree.Link("/etc/alternatives/absolute", "/lib/real")
	tree.Link("/climbing", "../../../outside")
	tree.Link("/host", outer.Dir+"/outside")
	tree.Link("/loop", "loop")
	root := rootfs.Root(tree.Dir)

	for _, name := range []string{"/etc/alternatives/absolute", "/climbing", "/../outside", "/lib/../lib/real"} {
		if got := root.Value(name); got != "inside" {
			t.Errorf("%s reads %q", name, got)
		}
	}
	for name, want := range map[string]error{"/host": fs.ErrNotExist, "/outside/below": fs.ErrNotExist, "/loop": syscall.ELOOP} {
		if _, err := root.ReadFile(name); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", name, err, want)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("../../outside", "/a/link")
	f.Add("/..", "/a/link/../outside")
	outer := fixture.New(f)
	outer.Write("/outside", "host")
	outer.Write("/root/a/file", "inside")
	f.Fuzz(func(t *testing.T, target, name string) {
		link := fixture.Tree{T: t, Dir: outer.Dir}.Place("/root/a/link")
		if os.Symlink(target, link) == nil && rootfs.Root(outer.Dir+"/root").Value(name) == "host" {
			t.Error("it read the host's file")
		}
	})
}

func TestAPipeIsNotRead(t *testing.T) {
	tree := fixture.New(t)
	tree.Must(syscall.Mkfifo(tree.Place("/pipe"), 0o600))
	if _, err := rootfs.Root(tree.Dir).ReadFile("/pipe"); err == nil {
		t.Error("a pipe was read as a file")
	}
}

func TestDropInsOrderHideAndMask(t *testing.T) {
	tree := fixture.New(t)
	for _, name := range []string{"/etc/d/b.conf", "/lib/d/a.conf", "/lib/d/b.conf", "/lib/d/c.conf", "/etc/d/e.conf.bak", "/etc/d/.f.conf"} {
		tree.Write(name, "x")
	}
	tree.Link("/etc/d/c.conf", "/dev/null")
	texts, err := rootfs.Root(tree.Dir).DropIns(".conf", rootfs.ConfigDirs("d")...)
	tree.Must(err)
	if want := []rootfs.Text{{Path: "/lib/d/a.conf", Content: "x"}, {Path: "/etc/d/b.conf", Content: "x"}}; !slices.Equal(texts, want) {
		t.Errorf("got %v, want %v", texts, want)
	}
}
