//go:build faults

package faults

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/chroot"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

var partsDir = flag.String("parts", "../../.tools/chain", "the `folder` with the key that signed the test image's modules")

// image is a candidate's disk in raw form, and its files.
type image struct {
	raw, tree, manifest string
	emulator            chroot.Emulator
	// esp and root are the partitions' offsets.
	esp, root int64
}

func run(t testing.TB, stdin string, argv ...string) string {
	t.Helper()
	return runWith(t, chroot.Emulator{}, stdin, argv...)
}

func runWith(t testing.TB, emulator chroot.Emulator, stdin string, argv ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(stdin), &stderr, append(os.Environ(), "MTOOLS_SKIP_CHECK=1")
	must(t, emulator.Wrap(cmd))
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", argv[0], err, out, stderr.String())
	}
	return string(out)
}

func unpack(t *testing.T, c candidate.Candidate) image {
	dir := t.TempDir()
	i := image{raw: dir + "/disk.raw", tree: dir + "/tree", manifest: dir + "/manifest.json"}
	m, err := c.Manifest()
	must(t, err)
	i.emulator, err = chroot.FindEmulator(t.Context(), arch.Of(m.Arch))
	must(t, err)
	must(t, os.Mkdir(i.tree, 0o755))
	must(t, os.WriteFile(i.manifest, c.ManifestFile(), 0o644))
	run(t, "", "qemu-img", "convert", "-f", c.Disk.Format, "-O", "raw", c.DiskPath(), i.raw)
	var listing struct {
		PartitionTable struct{ Partitions [2]struct{ Start int64 } }
	}
	must(t, json.Unmarshal([]byte(run(t, "", "sfdisk", "--json", i.raw)), &listing))
	i.esp, i.root = 512*listing.PartitionTable.Partitions[0].Start, 512*listing.PartitionTable.Partitions[1].Start
	run(t, "", "debugfs", "-R", "rdump / "+i.tree, fmt.Sprint(i.raw, "?offset=", i.root))
	run(t, "", "mcopy", "-s", "-i", fmt.Sprint(i.raw, "@@", i.esp), "::/*", i.tree+"/boot/efi")
	return i
}

// spoiled is what a script changed in an image, and what inspection then found.
type spoiled struct {
	image
	changes    string
	inspection []report.Check
}

// enter runs a script in an overlay of the tree, with no network, and then inspects the result as the builder does.
const enter = `
	tree=$1 dir=$2 parts=$3 probe=$4 manifest=$5 root=$2/root
	mkdir "$dir/changes" "$dir/work" "$root"
	mount -t overlay overlay -o "lowerdir=$tree,upperdir=$dir/changes,workdir=$dir/work,userxattr" "$root"
	for d in tmp var/tmp run; do mount -t tmpfs tmpfs "$root/$d"; done
	mkdir "$root/run/parts"; [ ! -d "$parts" ] || cp "$parts"/*.pem "$root/run/parts"
	mount -t proc proc "$root/proc"; mount --rbind /dev "$root/dev"
	chroot "$root" env -i ${QEMU_CPU:+QEMU_CPU=$QEMU_CPU} PATH=/usr/sbin:/usr/bin sh -ec "$(cat)" >&2
	for d in tmp var/tmp run proc dev; do umount -l "$root/$d"; done
	"$probe" check --root "$root" --manifest "$manifest" --json || true
	chmod -R u+rwx "$dir/work"`

func (i image) spoil(t *testing.T, script string) spoiled {
	prelude, err := os.ReadFile("testdata/prelude.sh")
	must(t, err)
	dir := t.TempDir()
	argv := []string{"unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"}
	if os.Getuid() != 0 {
		argv = append(argv, "--map-root-user")
	}
	argv = append(argv, "sh", "-ec", enter, "sh", i.tree, dir, *partsDir, program("hpcprobe"), i.manifest)
	r, err := report.Parse([]byte(runWith(t, i.emulator, string(prelude)+script, argv...)))
	must(t, err)
	return spoiled{i, dir + "/changes", r.Checks}
}

// write gives the candidate a copy of its disk with the changes in it, as if it had been sealed that way.
func (s spoiled) write(t *testing.T, c candidate.Candidate) candidate.Candidate {
	c.Disk = candidate.Disk{File: "spoiled.raw", Format: diskfile.Raw}
	run(t, "", "cp", "--sparse=always", "--reflink=auto", s.raw, c.DiskPath())
	var script bytes.Buffer
	must(t, filepath.WalkDir(s.changes, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := strings.TrimPrefix(file, s.changes)
		_, absent := os.Lstat(s.tree + path)
		// An overlay marks a deleted file with a device.
		deleted := entry.Type()&fs.ModeCharDevice != 0
		if inESP, ok := strings.CutPrefix(path, "/boot/efi/"); ok {
			if esp := fmt.Sprint(c.DiskPath(), "@@", s.esp); deleted {
				run(t, "", "mdel", "-i", esp, "::/"+inESP)
			} else if !entry.IsDir() {
				run(t, "", "mcopy", "-o", "-i", esp, file, "::/"+inESP)
			}
			return nil
		}
		if absent == nil && !entry.IsDir() {
			// The kernel would date the folder's change, and debugfs does not.
			fmt.Fprintf(&script, "rm %q\nset_inode_field %q ctime now\n", path, filepath.Dir(path))
		}
		switch target, _ := os.Readlink(file); {
		case entry.IsDir() && absent != nil:
			fmt.Fprintf(&script, "mkdir %q\n", path)
		case target != "":
			fmt.Fprintf(&script, "symlink %q %q\n", path, target)
		case entry.Type().IsRegular():
			fmt.Fprintf(&script, "cd %q\nwrite %q %q\n", filepath.Dir(path), file, entry.Name())
		}
		return nil
	}))
	root := fmt.Sprint(c.DiskPath(), "?offset=", s.root)
	// debugfs exits with 0 whatever happens. Anything after its banner is a complaint.
	if complaints := run(t, script.String(), "sh", "-c", `debugfs -w -f - "$0" 2>&1 >/dev/null | tail -n +2`, root); complaints != "" {
		t.Fatalf("%s\nwhile running:\n%s", complaints, script.String())
	}
	var err error
	c.Disk.SHA256, err = diskfile.Digest(t.Context(), c.DiskPath())
	must(t, err)
	return c
}
