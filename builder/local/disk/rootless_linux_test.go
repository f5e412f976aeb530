package disk

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestLabelsThatTheHostRefusesAreCounted(t *testing.T) {
	tree := t.TempDir()
	must(t, syscall.Mount("none", tree, "ramfs", 0, ""))
	defer func() { must(t, syscall.Unmount(tree, 0)) }()
	var notes string
	must(t, extractInto(t, smallRoot(t, "ea_set /etc/file security.selinux system_u:object_r:etc_t:s0\nsif / mode 040750\n"), tree, &notes))
	wantMatch(t, notes, "SELinux labels.*: 1\n", "The folder / .* 0750")
}

// TestAnOrdinaryUser runs in a user namespace with few ids, whoever starts it.
func TestAnOrdinaryUser(t *testing.T) {
	if os.Getenv(nested) == "" {
		ids := []syscall.SysProcIDMap{{Size: 1}, {ContainerID: 1, HostID: 1, Size: 2000}}
		cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^TestAnOrdinaryUser$")
		cmd.Env = append(os.Environ(), nested+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestAnOrdinaryUser") {
			t.Fatalf("%v:\n%s", err, out)
		}
		return
	}
	acl := put(t, t.TempDir(), "acl", "\x02\x00\x00\x00"+"\x01\x00\x06\x00\xff\xff\xff\xff"+"\x02\x00\x04\x00\x00\x00\x01\x00"+
		"\x04\x00\x04\x00\xff\xff\xff\xff"+"\x10\x00\x04\x00\xff\xff\xff\xff"+"\x20\x00\x04\x00\xff\xff\xff\xff")
	for commands, want := range map[string]string{
		"sif /etc/file uid 2147483648":                            `"/etc/file".*2147483648:0.*\nBuild as root.*/etc/subuid`,
		"sif /etc/file gid 2001":                                  `"/etc/file".*0:2001.*\nBuild as root.*/etc/subgid`,
		"ea_set -f " + acl + " /etc/file system.posix_acl_access": `"/etc/file".*names an id outside.*\nBuild as root`,
		"ea_set /etc/file trusted.note x":                         `"/etc/file".*"trusted.note".*\nBuild as root`,
		"cd /var\nmknod null c 1 3":                               `"/var/null".*a device.*\nBuild as root`,
	} {
		t.Run(want, func(t *testing.T) {
			_, _, err := extract(t, smallRoot(t, commands))
			wantError(t, err, want)
		})
	}
	tree, notes, err := extract(t, smallRoot(t, "sif /etc/file uid 2000\nea_set /etc/file security.selinux system_u:object_r:etc_t:s0\ncd /dev\nmknod null c 1 3\n"))
	must(t, err)
	wantMatch(t, notes, "Devices under /dev.*: 1\n")
	// Whether a file's owner may label it depends on the kernel's security modules.
	wantMatch(t, notes+shell(t, tree, "getfattr -d -m - etc/file"), `SELinux labels.*: 1\n|security.selinux="system_u:object_r:etc_t:s0"`)
	wantMatch(t, shell(t, tree, "stat -c %u etc/file"), "^2000\n$")
}
