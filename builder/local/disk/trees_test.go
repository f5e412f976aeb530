package disk

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

// nested marks a run of the tests in a user namespace that a test has made.
const nested = "DISK_TEST_NESTED"

func TestMain(m *testing.M) {
	if os.Getenv(nested) == "" {
		namespace.Enter()
	}
	os.Exit(m.Run())
}

// shell runs a script with the real tools. Its function "part START" puts the file "volume" into "disk" at START MiB.
func shell(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-ec", `PATH=$PATH:/usr/sbin:/sbin; umask 022
table() { truncate -s "$1" disk; sfdisk -q --no-reread --no-tell-kernel disk; }
part() { dd if=volume of=disk bs=1M seek="$1" conv=notrunc,sparse status=none; rm volume; }
`+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s\nin\n%s", err, out, script)
	}
	return string(out)
}

// extract gives the tree, and what Extract said.
func extract(t *testing.T, image string) (tree, notes string, err error) {
	t.Helper()
	tree = t.TempDir()
	err = extractInto(t, image, tree, &notes)
	return tree, notes, err
}

func extractInto(t *testing.T, image, tree string, notes *string) error {
	t.Helper()
	scratch := t.TempDir()
	err := Extract(t.Context(), image, tree, scratch, func(note string) { *notes += note + "\n" })
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%s is left in the scratch folder", left[0].Name())
	}
	return err
}

func wantError(t *testing.T, err error, patterns ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, and one with %q was due", patterns)
	}
	wantMatch(t, err.Error(), patterns...)
}

// describe gives what the kernel says of each file in a tree.
func describe(t *testing.T, tree string) map[string]string {
	t.Helper()
	all, first := map[string]string{}, map[uint64]string{}
	buffer := make([]byte, 64*kib)
	must(t, filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		name := path[len(tree):]
		if err != nil || name == "" || name == "/lost+found" {
			return err
		}
		var s unix.Stat_t
		must(t, unix.Lstat(path, &s))
		text := fmt.Sprintf("%o %d:%d device %x time %d.%09d", s.Mode, s.Uid, s.Gid, s.Rdev, s.Mtim.Sec, s.Mtim.Nsec)
		if target, err := os.Readlink(path); err == nil {
			text += " to " + target
		} else if s.Nlink > 1 && !entry.IsDir() {
			if first[s.Ino] == "" {
				first[s.Ino] = name
			}
			text += fmt.Sprintf(" one of %d names of %s", s.Nlink, first[s.Ino])
		}
		if entry.Type().IsRegular() {
			text += fmt.Sprintf(" %d bytes %.8x", s.Size, sumOfData(t, path))
		}
		size, err := unix.Llistxattr(path, buffer)
		must(t, err)
		for _, attribute := range slices.Sorted(strings.FieldsFuncSeq(string(buffer[:size]), func(r rune) bool { return r == 0 })) {
			// XFS shows root each ACL a second time, as it stores it.
			if strings.HasPrefix(attribute, "trusted.SGI_ACL_") {
				continue
			}
			size, err := unix.Lgetxattr(path, attribute, buffer)
			must(t, err)
			text += fmt.Sprintf(" %q=%.8x", attribute, sha256.Sum256(buffer[:size]))
		}
		all[name] = text
		return nil
	}))
	return all
}

// sumOfData is the same for holes as for zeros, and does not read the holes.
func sumOfData(t *testing.T, path string) []byte {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	hash, block := sha256.New(), make([]byte, blockSize)
	for at := int64(0); ; at += blockSize {
		if at, err = file.Seek(at, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return hash.Sum(nil)
		}
		must(t, err)
		at -= at % blockSize
		n, err := file.ReadAt(block, at)
		if !errors.Is(err, io.EOF) {
			must(t, err)
		}
		if data := bytes.TrimRight(block[:n], "\x00"); len(data) > 0 {
			fmt.Fprintf(hash, "%d %s", at, data)
		}
	}
}

func wantSame(t *testing.T, got, want map[string]string) {
	t.Helper()
	both, wrong := maps.Clone(got), 0
	maps.Copy(both, want)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if got[name] != want[name] {
			if wrong++; wrong <= 12 {
				t.Errorf("%.60q\n got %.300s\nwant %.300s", name, got[name], want[name])
			}
		}
	}
	if wrong > 0 || len(want) == 0 {
		t.Errorf("%d of %d files differ", wrong, len(both))
	}
}

// everyKind makes what the root of any user namespace can.
const everyKind = `mkdir -p etc usr/bin var/lib/shared var/tmp var/log
echo program >usr/bin/sudo; chown 7:60000 usr/bin/sudo; chmod 6755 usr/bin/sudo; ln usr/bin/sudo var/lib/sudo
echo ping >usr/bin/ping; setcap cap_net_raw+ep usr/bin/ping; setfattr -n user.$'a "b"\n=' -v 0x00ff0a usr/bin/ping; setfattr -n user.empty usr/bin/ping
echo hidden >etc/shadow; chmod 0 etc/shadow; chmod 1777 var/tmp; : >etc/empty
for name in $'two\nlines' '"quoted" and spaced ' $'\xff\xfe' '-rf' '\040' $'x\ndebugfs: stat <2>\ny' $(printf 'n%.0s' {1..255}); do
	mkdir "var/lib/$name"; echo "$name" >"var/lib/$name/$name"
done
ln -s $'/etc/a "b"\nc' etc/short; ln -s $(printf 'x%.0s' {1..60}) etc/sixty; ln -s $(printf '../%.0s' {1..340}) etc/long; chown -h 12:34 etc/short
mkfifo -m 640 var/lib/fifo; ln var/lib/fifo var/lib/fifo2
perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0); bind(S, pack_sockaddr_un("var/lib/socket")) or die'
echo before >var/lib/shared/before; setfacl -m u:1234:rwx,g:77:rx -m d:u:1234:rw var/lib/shared; chmod g+s var/lib/shared; echo after >var/lib/shared/after
for at in 3 5000000 9000000000; do echo entry | dd of=var/log/lastlog bs=1 seek=$at conv=notrunc status=none; done; truncate -s +1G var/log/lastlog
seq 300000 >usr/large; seq 35 >usr/small; setfattr -n user.long -v $(printf 'v%.0s' {1..700}) usr/large
touch -d '1969-01-02 03:04:05.678' etc/empty; touch -h -d '2001-02-03 04:05:06.123456789' etc/short usr/bin
`
