//go:build azure

package azure

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
)

var (
	baseImage = flag.String("base", "", "a qcow2 image for the stand-in's Marketplace, in place of one that is built")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs the real programs against one cloud.
type shell struct {
	testing.TB
	env []string
}

// run shows what the program prints, and returns its standard output.
func (s shell) run(program string, args ...string) (stdout string, _ *os.ProcessState) {
	s.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(s.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = "../..", append(os.Environ(), s.env...), io.MultiWriter(&out, os.Stdout), os.Stdout
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return out.String(), cmd.ProcessState
}

func (s shell) want(status int, says, program string, args ...string) string {
	s.Helper()
	out, state := s.run(program, args...)
	if state.ExitCode() != status || !strings.Contains(out, says) {
		s.Fatalf("%s %q: %s, and we want status %d and %q", program, args, state, status, says)
	}
	return out
}

func packerBuild(template string, vars ...string) []string {
	args := []string{"build", "-force", "-color=false", "-timestamp-ui"}
	for _, v := range vars {
		args = append(args, "-var", v)
	}
	return append(args, template)
}

// ownStack copies the stack, so that its lock is not written into the source.
func ownStack(t *testing.T) string {
	text, err := os.ReadFile("stack.hcl")
	must(t, err)
	path := filepath.Join(t.TempDir(), "stack.hcl")
	must(t, os.WriteFile(path, text, 0o644))
	return path
}

const hpcimage = "bin/hpcimage"

func TestStandIn(t *testing.T) {
	stack, base := ownStack(t), *baseImage
	for _, test := range []struct{ route, require, controller string }{
		{"disk", "booted", "NVMe"}, {"vm", "booted", "SCSI"}, {"disk", "default", "SCSI"}, {"vm", "default", "NVMe"},
	} {
		top, output := t, t.TempDir()
		t.Run(test.route+"/"+test.require, func(t *testing.T) {
			s := armtest.Start(t)
			s.Boot = func(m armtest.Machine) (armtest.Guest, error) { return bootGuest(top, m) }
			s.Define("image", "TrustedLaunchSupported")
			sh, candidate := shell{t, s.Env(time.Second)}, filepath.Join(output, "candidates/stack")
			if test.route == "disk" {
				s.Pages = startAzurite(t)
			} else {
				if base == "" {
					sh.want(0, "", "packer", slices.Insert(packerBuild("templates/local", "stack="+stack, "output="+output+"/base"), 1, "-except=hpc-validate,hpc-publish")...)
					base = filepath.Join(output, "base/candidates/stack/image.qcow2")
				}
				s.Offer("Debian:debian-13:13-gen2:0.20261201.9", "", nil)
				s.Offer("Debian:debian-13:13-gen2:0.20261201.10", base, nil)
			}
			vars := []string{
				"route=" + test.route, "stack=" + stack, "output=" + output, "gallery=images/hpc/image", "image_version=1.0.0", `regions=["eastus"]`,
				`ssh_from=["127.0.0.1"]`, fmt.Sprint("ssh_port=", s.Port), "disk_controller_type=" + test.controller, "boot_timeout=30m",
			}
			if test.require == "booted" {
				sh.want(0, "1.0.0 is latest in westus3, eastus, at level booted", "packer", packerBuild("templates/azure", append(vars, "require=booted")...)...)
				sh.want(4, "", hpcimage, "publish", candidate, "--azure")
			} else {
				sh.want(1, "level gpu is required and the evidence reaches booted", "packer", packerBuild("templates/azure", vars...)...)
				if offered := s.History().Offered; offered != nil {
					t.Fatalf("%s was offered", offered)
				}
				sh.want(0, "is latest", hpcimage, "publish", candidate, "--azure", "--require", "booted")
			}
			if s.Wait(0); s.Left() != nil {
				t.Errorf("left: %q", s.Left())
			}
			s.Wait(365 * 24 * time.Hour)
			sh.want(0, "1.0.0: published", hpcimage, "sweep", "--azure", "--yes")
			sh.want(0, "1.0.0    latest", hpcimage, "rollback", "--azure", "images/hpc/image", "--list")
			armtest.CheckPermissions(t, s)
		})
	}
}
