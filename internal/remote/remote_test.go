package remote

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/remotetest"
)

func start(t *testing.T) remotetest.Server {
	key, _ := remotetest.NewKey(t)
	return remotetest.Start(t, key)
}

func dial(t *testing.T, server remotetest.Server) (*Machine, error) {
	return Dial(t.Context(), server.Address, &ssh.ClientConfig{
		Auth: []ssh.AuthMethod{ssh.PublicKeys(server.Key)}, HostKeyCallback: ssh.FixedHostKey(server.HostKey),
	})
}

func login(t *testing.T) *Machine {
	t.Helper()
	m, err := dial(t, start(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	return m
}

func TestArgumentsStayText(t *testing.T) {
	got, err := login(t).Output(t.Context(), "printf", "[%s]", "a b", "it's", "$HOME;*", "")
	if want := "[a b][it's][$HOME;*][]"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadStatusIsAResultAndNoStatusIsAnError(t *testing.T) {
	m := login(t)
	failing := []string{"sh", "-c", "echo out; echo why >&2; exit 3"}
	if r, err := m.Run(t.Context(), failing...); err != nil || r.Status != 3 || string(r.Stdout) != "out\n" {
		t.Errorf("got %+v, %v", r, err)
	}
	if _, err := m.Output(t.Context(), failing...); err == nil || !strings.HasSuffix(err.Error(), "status 3: why") {
		t.Errorf("got %v", err)
	}
	if r, err := m.Run(t.Context(), "kill", "-KILL", "0"); err == nil {
		t.Errorf("a command that left no status gave %+v", r)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	tooLong := errors.New("too long")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, tooLong)
	defer cancel()
	if _, err := login(t).Run(ctx, "sleep", "600"); !errors.Is(err, tooLong) {
		t.Errorf("got %v", err)
	}
}

func TestSend(t *testing.T) {
	m := login(t)
	file := File{filepath.Join(t.TempDir(), "a 'b'"), bytes.Repeat([]byte("0123456"), 100_000), 0o750}
	if err := m.Send(t.Context(), file); err != nil {
		t.Fatal(err)
	}
	got, _ := os.ReadFile(file.Path)
	if info, err := os.Stat(file.Path); err != nil || info.Mode() != file.Mode || !bytes.Equal(got, file.Data) {
		t.Errorf("the file arrived as %v, %v", info, err)
	}
	file.Path += "/below"
	if err := m.Send(t.Context(), file); err == nil || !strings.Contains(err.Error(), file.Path) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherHostKeyIsRefused(t *testing.T) {
	server := start(t)
	server.HostKey = server.Key.PublicKey()
	if _, err := dial(t, server); err == nil || !strings.Contains(err.Error(), "host key mismatch") {
		t.Errorf("got %v", err)
	}
}
