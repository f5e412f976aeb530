// Package remotetest is an SSH server for tests. It runs commands and serves files on the test's own machine.
package remotetest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

// Server listens on loopback until the test ends.
type Server struct {
	Address string
	HostKey ssh.PublicKey
	// Key is the only one that it lets in.
	Key ssh.Signer
}

// Start starts a server that lets key in. Its commands get env on top of the test's environment.
func Start(t *testing.T, key ssh.Signer, env ...string) Server {
	t.Helper()
	hostKey, _ := NewKey(t)
	return StartAs(t, []ssh.Signer{hostKey}, key, env...)
}

// StartAs starts one that has these host keys and certificates. Its HostKey is the first.
func StartAs(t *testing.T, hostKeys []ssh.Signer, key ssh.Signer, env ...string) Server {
	t.Helper()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(offered.Marshal(), key.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	for _, hostKey := range hostKeys {
		config.AddHostKey(hostKey)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(t.Context(), conn, config, env)
		}
	}()
	return Server{listener.Addr().String(), hostKeys[0].PublicKey(), key}
}

// NewKey makes a key and a file that holds it.
func NewKey(t *testing.T) (ssh.Signer, string) {
	t.Helper()
	_, key, keyErr := ed25519.GenerateKey(nil)
	signer, signerErr := ssh.NewSignerFromKey(key)
	block, blockErr := ssh.MarshalPrivateKey(key, "")
	file := filepath.Join(t.TempDir(), "key")
	if err := errors.Join(keyErr, signerErr, blockErr, os.WriteFile(file, pem.EncodeToMemory(block), 0o600)); err != nil {
		t.Fatal(err)
	}
	return signer, file
}

func serve(ctx context.Context, conn net.Conn, config *ssh.ServerConfig, env []string) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil {
			go session(ctx, channel, requests, env)
		}
	}
}

func session(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request, env []string) {
	defer channel.Close()
	first := <-requests
	var payload struct{ Text string }
	if first == nil || ssh.Unmarshal(first.Payload, &payload) != nil || first.Reply(true, nil) != nil {
		return
	}
	if first.Type == "subsystem" {
		if server, err := sftp.NewServer(channel); err == nil {
			_ = server.Serve() // the client sees any failure
		}
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { ssh.DiscardRequests(requests); cancel() }()
	cmd := exec.CommandContext(ctx, "sh", "-c", payload.Text)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), channel, channel.Stderr()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	_ = cmd.Run() // the status says it all
	// A shell that was killed leaves no status, which is what a client sees of a machine that died.
	if status := cmd.ProcessState.ExitCode(); status >= 0 {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
	}
}
