package folder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
)

const folderVariable, candidateVariable = "HPCIMAGE_TEST_FOLDER", "HPCIMAGE_TEST_CANDIDATE"

const kill, full = "signal=KILL", "error=ENOSPC"

// changeFolder is the process that the faults strike. It publishes a candidate, or without one rolls back.
func changeFolder(t *testing.T, f Folder, dir string) {
	// strace counts each thread's calls.
	runtime.LockOSThread()
	if dir == "" {
		rollback(t, f, 0)
		return
	}
	c, err := candidate.Load(dir)
	must(t, err)
	_, err = f.publish(t.Context(), c, atBooted, 1)
	must(t, err)
}

// strike has the nth use of a system call meet the fault, and reports whether there were that many.
func strike(t *testing.T, f Folder, dir, call, fault string, n int) bool {
	log := filepath.Join(t.TempDir(), "calls")
	follow := []string{"-f"}
	if fault == full {
		// This stops the process at that call alone, which is quicker, and sends no signal.
		follow = append(follow, "--seccomp-bpf")
	}
	cmd := exec.Command("strace", append(follow, "-o", log, "-e", "trace="+call, "-e", fmt.Sprintf("inject=%s:%s:when=%d", call, fault, n),
		os.Args[0], "-test.run=^TestAKillOrAFullDiskAtEachStep$")...)
	cmd.Env = append(os.Environ(), folderVariable+"="+string(f), candidateVariable+"="+dir)
	out, err := cmd.CombinedOutput()
	calls, _ := os.ReadFile(log)
	struck := bytes.Contains(calls, []byte("INJECTED")) || bytes.Contains(calls, []byte("killed by SIGKILL"))
	if !struck && (err != nil || n == 1) {
		t.Fatalf("%s met no fault: %v\n%s", call, err, out)
	}
	return struck
}

// wantEachWhole checks the folder, and whatever lies among its versions, and returns the build in the folder.
func wantEachWhole(t *testing.T, f Folder) (build string) {
	t.Helper()
	versions, _ := filepath.Glob(filepath.Join(f.versions(), "[0-9]*"))
	for _, dir := range append(versions, string(f)) {
		p, err := Folder(dir).publication()
		must(t, errors.Join(err, Folder(dir).verify(t.Context())))
		build = p.BuildID
	}
	return build
}

func TestAKillOrAFullDiskAtEachStep(t *testing.T) {
	if dir := os.Getenv(folderVariable); dir != "" {
		changeFolder(t, Folder(dir), os.Getenv(candidateVariable))
		return
	}
	first, second, third := booted(t), booted(t), booted(t)
	for name, c := range map[string]struct {
		dir, build string
		// calls are those that change the disk, or follow each write.
		calls map[string][]string
	}{
		"publishing": {third.Dir, third.BuildID, map[string][]string{
			kill: {"mkdirat", "fsync", "linkat", "renameat", "renameat2", "unlinkat"},
			full: {"mkdirat", "pwrite64", "fsync", "renameat", "renameat2"},
		}},
		"rollback": {"", first.BuildID, map[string][]string{
			kill: {"fsync", "renameat", "renameat2", "unlinkat"},
			full: {"mkdirat", "fsync", "renameat", "renameat2"},
		}},
	} {
		for fault, calls := range c.calls {
			for _, call := range calls {
				t.Run(name+" "+fault+" "+call, func(t *testing.T) {
					t.Parallel()
					for n, struck := 1, true; struck; n++ {
						f := Folder(filepath.Join(t.TempDir(), "images"))
						mustPublish(t, first, string(f))
						mustPublish(t, second, string(f))
						notes := f.file("notes")
						if c.dir == "" {
							must(t, os.WriteFile(notes, nil, 0o644))
						}
						struck = strike(t, f, c.dir, call, fault, n)
						if build := wantEachWhole(t, f); build != c.build && (build != second.BuildID || !struck) {
							t.Fatalf("after call %d the folder holds build %q", n, build)
						}
						if c.dir == "" {
							release, err := f.lock(t.Context())
							must(t, err)
							release()
							must(t, os.Remove(notes))
						}
						mustPublish(t, third, string(f))
						wantWhole(t, string(f), third)
						rollback(t, f, 0)
					}
				})
			}
		}
	}
}
