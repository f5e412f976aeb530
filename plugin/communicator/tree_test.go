package communicator_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/chroot"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
	"github.com/hpcimage/packer-plugin-hpc/plugin/communicator"
)

func TestMain(m *testing.M) {
	namespace.Enter()
	os.Exit(m.Run())
}

// tinyTree holds a few of the host's programs.
func tinyTree(t *testing.T) chroot.Tree {
	t.Helper()
	if namespace.Check() != nil {
		t.Fatal(namespace.Diagnose())
	}
	dir := t.TempDir()
	const script = `for name in sh cat chmod mkdir tar find; do
		program=$(command -v $name)
		cp --parents -L "$program" $(ldd "$program" | grep -o '/[^ ]*') "$0"
	done`
	if out, err := exec.Command("sh", "-ec", script, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return chroot.Tree{Dir: dir}
}

func TestALinkInTheTreeDoesNotLeadAWriteOntoTheHost(t *testing.T) {
	tree, host, source := tinyTree(t), t.TempDir(), t.TempDir()
	err := errors.Join(os.Symlink(host, tree.Dir+"/link"), os.MkdirAll(tree.Dir+host, 0o755), os.WriteFile(source+"/from dir", []byte("x"), 0o644))
	c := communicator.New(t.Context(), tree)
	const name = `it's $(a) "file"`
	if err := errors.Join(err, c.Upload("/link/"+name, strings.NewReader("x"), nil), c.UploadDir("/link", source+"/", nil)); err != nil {
		t.Fatal(err)
	}
	if onHost, _ := os.ReadDir(host); len(onHost) != 0 {
		t.Errorf("the host got %v", onHost)
	}
	back := t.TempDir()
	if err := c.DownloadDir("/link/", back, nil); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{name, "from dir"} {
		if data, err := os.ReadFile(filepath.Join(back, file)); string(data) != "x" {
			t.Errorf("%s came back as %q, %v", file, data, err)
		}
	}
}

func TestACommandHasNoNetworkAndNoneOfTheHostsEnvironment(t *testing.T) {
	t.Setenv("SECRET", "leaked")
	var out bytes.Buffer
	cmd := &packersdk.RemoteCmd{Command: `echo "$SECRET"; cat /proc/net/route; exit 7`, Stdout: &out}
	if err := communicator.New(t.Context(), tinyTree(t)).Start(t.Context(), cmd); err != nil {
		t.Fatal(err)
	}
	if status := cmd.Wait(); status != 7 || strings.Contains(out.String(), "leaked") || strings.Count(out.String(), "\n") > 2 {
		t.Errorf("status %d, output %q", status, out.String())
	}
}

func TestAnInspectedTreeCannotChange(t *testing.T) {
	tree := tinyTree(t)
	tree.Inspector = "/bin/sh"
	run := func(script string) error {
		return tree.Run(t.Context(), []string{chroot.InspectorPath, "-c", script}, nil, nil, nil)
	}
	if err := errors.Join(os.Mkdir(tree.Dir+"/mnt", 0o755), os.Mkdir(tree.Dir+"/dev", 0o755), os.Mkdir(tree.Dir+"/proc", 0o755), os.Mkdir(tree.Dir+"/run", 0o755)); err != nil {
		t.Fatal(err)
	}
	if err := run("test -d /mnt/run"); err != nil || run("echo >/file") == nil || run("echo >/mnt/file") == nil {
		t.Errorf("reading gives %v, or a write went through", err)
	}
}
