// Package machinetest is a machine for tests: an empty system in a sandbox, which borrows the host's programs.
// So dpkg, apt, rpm, dnf and DKMS are the real ones, and no root is needed.
package machinetest

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Machine is the system in Dir.
type Machine struct{ Dir string }

// Calls is where the stand-ins for what needs a booted system write their command lines.
const Calls = "/var/log/calls"

// Links stand for the host's files, so that a package can replace any of them.
const setUp = `
mkdir -p etc/apt/apt.conf.d etc/apt/preferences.d etc/apt/sources.list.d etc/dkms etc/dnf root boot tmp run opt var/tmp var/log/apt var/cache/apt/archives/partial \
	var/lib/dpkg/info var/lib/dpkg/updates var/lib/apt/lists/partial var/lib/dkms usr/src usr/lib/modules usr/lib/systemd/system usr/local/bin
for dir in bin sbin lib lib64 lib/x86_64-linux-gnu share; do
	[ ! -L usr/$dir ] || rm usr/$dir
	mkdir -p usr/$dir
	ls -A /usr/$dir | grep -vxE 'modules|systemd|firmware|udev|modprobe.d|doc|policy-rc.d' | sed "s|^|/host/usr/$dir/|" | xargs -d '\n' ln -s -t usr/$dir
done
ln -s usr/bin usr/sbin usr/lib usr/lib64 .
ln -s /host/etc/alternatives etc
echo root:x:0:0::/root:/bin/sh >etc/passwd
echo root:x:0: >etc/group
printf 'ID=%s\nVERSION_ID=%s\n' "$0" "$1" >etc/os-release
: >var/lib/dpkg/status
: >var/log/calls
for name in update-initramfs update-grub dracut grubby ldconfig systemctl; do
	rm -f usr/sbin/$name usr/bin/$name
	printf '#!/bin/sh\necho %s "$@" >>/var/log/calls\n' $name >usr/sbin/$name
	chmod +x usr/sbin/$name
done`

// New makes a machine that calls itself this version of a distribution.
func New(t testing.TB, distribution, version string) Machine {
	t.Helper()
	if out, err := exec.Command("bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true").CombinedOutput(); err != nil {
		t.Fatalf("bwrap makes no sandbox here: %v: %s", err, out)
	}
	m := Machine{t.TempDir()}
	cmd := exec.Command("sh", "-ec", setUp, distribution, version)
	cmd.Dir = m.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return m
}

// Command runs argv as the machine's root, with no network.
func (m Machine) Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bwrap", append([]string{
		"--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL", "--unshare-net", "--bind", m.Dir, "/", "--chdir", "/", "--dev", "/dev", "--ro-bind", "/proc", "/proc",
		// The probe takes what lies in memory for no part of the image, and so leaves the host's files unread.
		"--tmpfs", "/host", "--ro-bind", "/usr", "/host/usr", "--ro-bind", "/etc/alternatives", "/host/etc/alternatives", "--",
	}, argv...)...)
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/sbin:/usr/bin", "HOME=/root"}
	return cmd
}

// Run implements the provisioners' Machine.
func (m Machine) Run(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) error {
	cmd := m.Command(ctx, argv...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	return cmd.Run()
}

// Sh runs a script that has to succeed, and returns its output.
func (m Machine) Sh(t testing.TB, script string) string {
	t.Helper()
	out, err := m.Command(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Read returns a file's content, or nothing if there is no such file.
func (m Machine) Read(path string) string {
	content, _ := os.ReadFile(filepath.Join(m.Dir, path))
	return string(content)
}
