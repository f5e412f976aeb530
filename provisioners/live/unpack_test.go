package live

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/provisioners"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/repotest"
)

// bundle is an archive in the notation of repotest.RawTar, and where it goes.
type bundle struct {
	format, prefix string
	entries        []string
}

func tarAt(prefix string, entries ...string) bundle   { return bundle{lock.Archive, prefix, entries} }
func condaAt(prefix string, entries ...string) bundle { return bundle{lock.Conda, prefix, entries} }

func (b bundle) unpack(t *testing.T, m provisioners.Machine, name string) error {
	data, file := repotest.RawTar(b.entries...), t.TempDir()+"/archive"
	if b.format == lock.Conda {
		var paths []map[string]string
		for _, entry := range b.entries {
			paths = append(paths, map[string]string{"_path": strings.FieldsFunc(entry, func(r rune) bool { return r == ' ' || r == '=' })[0]})
		}
		list, _ := json.Marshal(map[string][]map[string]string{"paths": paths})
		data = repotest.CondaArchive(list, data)
	}
	p := provisioners.Provisioner{Machine: m, Log: io.Discard, Fetch: func(context.Context, lock.File) (string, error) { return file, os.WriteFile(file, data, 0o644) }}
	return p.Apply(t.Context(), provisioners.Step{Actions: []provisioners.Action{{Unpack: &provisioners.Unpack{File: lock.File{Name: name, Format: b.format}, Prefix: b.prefix}}}})
}

func TestNoArchiveIsWrittenThroughAnothersWayOut(t *testing.T) {
	out := tarAt("/opt/a", "conf -> /etc")
	for name, c := range map[string]struct {
		first, second bundle
		// lands is where the second's file has to be. Without it, the second has to be refused.
		lands string
	}{
		"one prefix":              {first: out, second: tarAt("/opt/a", "conf/site.conf=new")},
		"a conda package":         {first: out, second: condaAt("/opt/a", "conf/site.conf=new")},
		"with a folder's entry":   {first: out, second: tarAt("/opt/a", "conf/", "conf/site.conf=new")},
		"a hard link":             {first: out, second: tarAt("/opt/a", "copy => conf/site.conf")},
		"the link as a prefix":    {first: out, second: tarAt("/opt/a/conf", "site.conf=new")},
		"a prefix above":          {first: out, second: tarAt("/opt", "a/conf/site.conf=new")},
		"climbing":                {first: tarAt("/opt/a b", "it's -> ../../etc"), second: tarAt("/opt/a b", "it's/site.conf=new")},
		"a chain":                 {first: tarAt("/opt/a", "conf -> other", "other -> /etc"), second: tarAt("/opt/a", "conf/site.conf=new")},
		"a prefix by two names":   {first: tarAt("/lib/a", "conf -> /etc"), second: tarAt("/usr/lib/a", "conf/site.conf=new")},
		"out of the second's":     {first: condaAt("/etc", "a/conf -> .."), second: tarAt("/etc/a", "conf/site.conf=new")},
		"beside the link":         {first: out, second: tarAt("/opt/a", "site.conf=new"), lands: "/opt/a/site.conf"},
		"a link within":           {first: condaAt("/opt/a", "lib/x=x", "lib64 -> lib"), second: condaAt("/opt/a", "lib64/y=new"), lands: "/opt/a/lib/y"},
		"a prefix within":         {first: tarAt("/opt/a", "1.0/x=x", "now -> 1.0"), second: tarAt("/opt/a/now", "y=new"), lands: "/opt/a/1.0/y"},
		"the OS's link above":     {first: out, second: tarAt("/lib/b", "y=new"), lands: "/usr/lib/b/y"},
		"the OS's link below":     {first: tarAt("/var", "conf -> /etc"), second: tarAt("/var", "run/y=new"), lands: "/run/y"},
		"the OS's link as folder": {first: out, second: tarAt("/var", "run/", "run/y=new"), lands: "/run/y"},
		"the same archive again":  {first: tarAt("/opt/a", "conf -> /etc", "y=new"), second: tarAt("/opt/a", "conf -> /etc", "y=new"), lands: "/opt/a/y"},
	} {
		t.Run(name, func(t *testing.T) {
			comm, remote := newFlaky(t)
			for way, m := range map[string]provisioners.Machine{"in a tree": comm.Machine, "through a communicator": remote} {
				comm.Sh(t, "rm -rf /opt /var/lib/hpcimage /var/run /run/y /usr/lib/b; ln -s /run /var/run; printf old >/etc/site.conf")
				if err := c.first.unpack(t, m, "first"); err != nil {
					t.Fatal(err)
				}
				err := c.second.unpack(t, m, "second")
				if c.lands == "" && (exit.Of(err) != exit.Image || !strings.Contains(err.Error(), "a link of first")) || c.lands != "" && (err != nil || comm.Read(c.lands) != "new") {
					t.Errorf("%s: %v", way, err)
				}
				if comm.Read("/etc/site.conf") != "old" {
					t.Errorf("%s: the image's own file is overwritten", way)
				}
			}
		})
	}
}

// Neither archive has a way out that can be seen beforehand. tar makes such a link only after all files.
func TestTwoArchivesCannotShareAWayOut(t *testing.T) {
	comm, m := newFlaky(t)
	comm.Sh(t, "printf old >/etc/site.conf")
	if err := tarAt("/opt/a", "conf -> later").unpack(t, m, "first"); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if err := tarAt("/opt/a", "later -> /etc", "conf/site.conf=new").unpack(t, m, "second"); err == nil || comm.Read("/etc/site.conf") != "old" {
			t.Errorf("the image's own file has %q: %v", comm.Read("/etc/site.conf"), err)
		}
	}
}
