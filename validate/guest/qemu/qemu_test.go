package qemu

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, root, path, text string) {
	t.Helper()
	path = filepath.Join(root, path)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func blankSpec(t *testing.T) Spec {
	t.Helper()
	dir := filepath.Join(t.TempDir(), `a,b "c": d`)
	put(t, dir, "disk", strings.Repeat("\x00", 1<<20))
	return Spec{Disk: filepath.Join(dir, "disk"), Format: "raw", Console: filepath.Join(dir, "console"), CPUs: 1, MemoryMiB: 256}
}

func start(t *testing.T, spec Spec) *Guest {
	t.Helper()
	guest, err := Start(t.Context(), spec)
	must(t, err)
	t.Cleanup(guest.Stop)
	return guest
}

func TestLinkedGuestsGetTheirOwnPortsAndLeaveNoFiles(t *testing.T) {
	specs := []Spec{blankSpec(t), blankSpec(t)}
	tmp := t.TempDir()
	t.Setenv("TMPDIR", tmp)
	ends, err := NewLink()
	must(t, err)
	specs[0].Link, specs[1].Link = ends[0], ends[1]
	a, b := start(t, specs[0]), start(t, specs[1])
	if a.Address == b.Address || !strings.HasPrefix(a.Address, "127.0.0.1:") {
		t.Errorf("addresses %s and %s", a.Address, b.Address)
	}
	if left, err := os.ReadDir(tmp); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
	if _, err := os.Stat(specs[0].Console); err != nil {
		t.Error(err)
	}
	a.Stop()
	if conn, err := net.Dial("tcp", a.Address); err == nil {
		conn.Close()
		t.Error("the port of a stopped guest is still open")
	}
}

func TestStartQuotesQEMU(t *testing.T) {
	spec := blankSpec(t)
	spec.Devices = []string{"no-such-device"}
	if _, err := Start(t.Context(), spec); !errors.Is(err, ErrHost) || !strings.Contains(err.Error(), "no-such-device") {
		t.Errorf("got %v", err)
	}
}

func TestConnectEndsWithTheGuest(t *testing.T) {
	guest := start(t, blankSpec(t))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := guest.Connect(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with a deadline: %v", err)
	}
	must(t, guest.process.cmd.Process.Kill())
	if _, err := guest.Connect(t.Context()); !errors.Is(err, ErrHost) {
		t.Errorf("with QEMU killed: %v", err)
	}
}

func TestQEMUDiesWithItsParent(t *testing.T) {
	const asParent = "HPCIMAGE_TEST_PARENT"
	if os.Getenv(asParent) != "" {
		fmt.Println(start(t, blankSpec(t)).process.cmd.Process.Pid)
		time.Sleep(5 * time.Minute)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), asParent+"=1", "TMPDIR="+t.TempDir())
	stdout, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	pid, err := bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	running := func() bool {
		cmdline, _ := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/cmdline")
		return strings.Contains(string(cmdline), program)
	}
	if !running() {
		t.Fatalf("no QEMU has the process id %q", pid)
	}
	must(t, parent.Process.Kill())
	_ = parent.Wait()
	for deadline := time.Now().Add(time.Minute); running(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("QEMU outlived its parent")
		}
	}
}
