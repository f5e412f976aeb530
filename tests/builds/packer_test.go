//go:build builds

// Package builds runs real packer builds against the real repositories. `make test-builds` runs it.
package builds

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

func TestMain(m *testing.M) {
	namespace.Enter()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, script string, args ...string) string {
	t.Helper()
	out, err := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// project is a stack in a folder with an awkward name.
type project struct {
	t          *testing.T
	dir, stack string
}

// newProject writes a stack, in which $ROOT stands for the top of the repository.
func newProject(t *testing.T, stack string) project {
	root, err := filepath.Abs("../..")
	must(t, err)
	p := project{t: t, dir: filepath.Join(t.TempDir(), "it's a, b:c")}
	p.stack = filepath.Join(p.dir, "node.hcl")
	must(t, os.Mkdir(p.dir, 0o755))
	must(t, os.WriteFile(p.stack, []byte(strings.ReplaceAll(stack, "$ROOT", root)), 0o644))
	return p
}

// run is a packer build.
type run struct {
	output   string
	flags    []string
	template string
	// at is a piece of a line at which to call then, with Packer's process group.
	at   string
	then func(group int)
}

func (p project) run(r run) (log string, err error) {
	args := append([]string{"build", "-force", "-color=false", "-var", "stack=" + p.stack, "-var", "output=" + filepath.Join(p.dir, r.output)}, r.flags...)
	cmd := exec.Command("packer", append(args, filepath.Clean(r.template))...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "HPCIMAGE_TEST_MARK="+p.dir)
	pipe, err := cmd.StdoutPipe()
	must(p.t, err)
	cmd.Stderr = cmd.Stdout
	must(p.t, cmd.Start())
	var all strings.Builder
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		all.WriteString(lines.Text() + "\n")
		if r.then != nil && strings.Contains(lines.Text(), r.at) {
			r.then(cmd.Process.Pid)
			r.then = nil
		}
	}
	if r.then != nil {
		p.t.Errorf("the build never said %q:\n%s", r.at, all.String())
	}
	return all.String(), cmd.Wait()
}

func (p project) build(output string, flags ...string) (candidate.Candidate, manifest.Manifest, string) {
	p.t.Helper()
	log, err := p.run(run{output: output, flags: flags})
	if err != nil {
		p.t.Fatalf("%v\n%s", err, log)
	}
	c, err := candidate.Load(filepath.Join(p.dir, output))
	must(p.t, err)
	m, err := c.Manifest()
	must(p.t, err)
	return c, m, log
}

// fail runs a build that has to fail with these words on its last screen.
func (p project) fail(r run, words ...string) {
	p.t.Helper()
	log, err := p.run(r)
	lines := strings.Split(log, "\n")
	screen := strings.Join(lines[max(0, len(lines)-25):], "\n")
	for _, want := range words {
		if err == nil || !strings.Contains(screen, want) {
			p.t.Errorf("want a failure with %q, got %v:\n%s", want, err, screen)
		}
	}
}
