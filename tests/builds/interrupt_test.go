//go:build builds

package builds

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
)

// leftovers names the processes and mounts that speak of the project, once the dying have had a moment.
func (p project) leftovers() (found []string) {
	for range 50 {
		found = nil
		for _, pattern := range []string{"/proc/[0-9]*/environ", "/proc/[0-9]*/cmdline", "/proc/[0-9]*/mountinfo"} {
			files, _ := filepath.Glob(pattern)
			for _, file := range files {
				if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(filepath.Dir(p.dir))) {
					found = append(found, file)
				}
			}
		}
		if found == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return found
}

// ownCache is a cache with no layers, which borrows the user's downloads.
func (p project) ownCache(dir string) string {
	shared, err := cache.Find("")
	must(p.t, err)
	sh(p.t, `mkdir -p "$1" "$2"; ln -s "$1" "$2/downloads"`, shared.Downloads().Dir, dir)
	return dir
}

// Each build gets a stage further than the one before, so that the whole costs little more than one build.
func TestASignalAtEachStageLeavesNothingBehind(t *testing.T) {
	p := newProject(t, small)
	p.t.Setenv("HPCIMAGE_CACHE", p.ownCache(filepath.Join(p.dir, "cache")))
	// Only Packer's log tells of work as it begins.
	t.Setenv("PACKER_LOG", "1")
	stages := []string{"Resolving", "Bootstrapping", "Applying system", "Compiling", "Making the initramfs", "Writing the disk", "Booting with"}
	for _, stage := range stages {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			log, err := p.run(run{output: "out", template: "../../templates/local", at: stage, then: func(group int) {
				time.Sleep(500 * time.Millisecond)
				must(t, syscall.Kill(-group, signal))
			}})
			_, published := os.Stat(filepath.Join(p.dir, "out", "node"))
			if left := p.leftovers(); err == nil || published == nil || left != nil {
				t.Fatalf("%v at %q: the build's error is %v, the image's %v, and left are %v\n%s", signal, stage, err, published, left, log)
			}
		}
	}
	if log, err := p.run(run{output: "out", template: "../../templates/local"}); err != nil {
		t.Fatalf("the next run: %v\n%s", err, log)
	}
	sh(t, `cd "$1/out/node"; sha256sum --check --quiet SHA256SUMS; [ -z "$(ls "$1/cache/work")" ]`, p.dir)
}

// The file system grows after each failure, so the disk fills up at one stage after the other.
func TestAFullDiskAtEachStageGivesNoWrongImage(t *testing.T) {
	p := newProject(t, small)
	disk := filepath.Join(p.dir, "disk")
	sh(t, `mkdir "$1"; mount -t tmpfs -o size=1m tmpfs "$1"`, disk)
	defer sh(t, `umount "$1"`, disk)
	flags := []string{"-var", "cache=" + p.ownCache(disk+"/cache")}
	stages := map[string]bool{}
	for size := 100; ; size += size / 2 {
		sh(t, `mount -o "remount,size=$2m" "$1"`, disk, fmt.Sprint(size))
		log, err := p.run(run{output: "disk/out", flags: flags})
		if err == nil {
			break
		}
		if _, err := os.Stat(disk + "/out"); err == nil || size > 8000 {
			t.Fatalf("with %d MiB a failed build left a candidate, or still fails:\n%s", size, log)
		}
		before, _, _ := strings.Cut(log, "errored after")
		stages[lastStage(before)] = true
	}
	if t.Log("the disk was full at", stages); len(stages) < 3 {
		t.Error("that is too few stages")
	}
	survivor, _, _ := p.build("disk/out", flags...)
	sound, _, _ := p.build("sound")
	want := listFiles(t, sound)
	got := listFiles(t, survivor)
	for path, facts := range want {
		if got[path] != facts && !mayDiffer.MatchString(path) {
			t.Errorf("%s: %s against %s", path, got[path], facts)
		}
	}
}

// With no room the guest cannot start, and with a little it starts and then cannot write.
func TestAFullDiskInValidationDoesNotBlameTheImage(t *testing.T) {
	p := newProject(t, small)
	disk := filepath.Join(p.dir, "disk")
	sh(t, `mkdir "$1"; mount -t tmpfs -o size=8g tmpfs "$1"; mkdir "$1/tmp"`, disk)
	// This fails if a QEMU is left, which would hold the disk open.
	defer sh(t, `umount "$1"`, disk)
	p.build("disk/out")
	validate := func(freeKiB int) (string, candidate.Candidate) {
		out := sh(t, `mount -o "remount,size=$(($(df --output=used "$1" | tail -1) + $2))k" "$1"
			TMPDIR=$1/tmp ../../bin/hpcimage validate "$1/out" || echo "status $?"; [ -z "$(ls "$1/tmp")" ]`, disk, fmt.Sprint(freeKiB))
		c, err := candidate.Load(disk + "/out")
		must(t, err)
		return out, c
	}
	for free, want := range map[int]string{0: "No space left", 6 << 10: "full?"} {
		if out, c := validate(free); !strings.Contains(out, want) || !strings.Contains(out, "status 3") || len(c.Reports) > 0 {
			t.Errorf("with %d KiB free there are %d reports:\n%s", free, len(c.Reports), out)
		}
	}
	if out, c := validate(2 << 20); len(c.Reports) != 1 || c.Reports[0].Err() != nil {
		t.Errorf("the next run:\n%s", out)
	}
}

func lastStage(log string) (stage string) {
	for line := range strings.Lines(log) {
		for _, word := range []string{"Applying", "Finishing", "Writing"} {
			if _, rest, found := strings.Cut(line, word); found {
				stage, _, _ = strings.Cut(word+strings.TrimRight(rest, "\n"), " (")
			}
		}
	}
	return stage
}
