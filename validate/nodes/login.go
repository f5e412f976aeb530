package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
)

// node is where a real machine takes logins.
type node struct{ user, host, port string }

func parseNode(address string) (node, error) {
	u, err := url.Parse("ssh://" + address)
	if err == nil {
		if _, hasPassword := u.User.Password(); hasPassword {
			return node{}, errors.New("a node's address takes no password: log in with a key")
		}
	}
	if err != nil || u.Hostname() == "" || u.Path+u.RawQuery+u.Fragment != "" {
		return node{}, fmt.Errorf("%q is not a node's address: use [USER@]HOST[:PORT]", address)
	}
	return node{u.User.Username(), u.Hostname(), cmp.Or(u.Port(), "22")}, nil
}

func (n node) address() string { return net.JoinHostPort(n.host, n.port) }

func (n node) name() string {
	if n.port == "22" {
		return n.host
	}
	return n.address()
}

// login never takes a host key on trust: a report is worth only as much as the certainty about where it was made.
func (t Target) login(ctx context.Context, n node) (*remote.Machine, error) {
	known, err := readHostKeys(t.KnownHostsFile, n)
	if err != nil {
		return nil, err
	}
	auth, done, err := t.auth()
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	defer done()
	m, err := remote.Dial(ctx, n.address(), &ssh.ClientConfig{
		User: n.user, Auth: []ssh.AuthMethod{auth}, HostKeyCallback: known.verify, HostKeyAlgorithms: known.algorithms(),
	})
	if refusal, ok := errors.AsType[hostKeyError](err); ok {
		return nil, exit.With(exit.Host, refusal)
	}
	if err != nil {
		return nil, exit.With(exit.Incomplete, fmt.Errorf("logging in to %s as %s: %w", n.name(), n.user, err))
	}
	return m, nil
}

func (t Target) auth() (method ssh.AuthMethod, done func(), err error) {
	if t.KeyFile == "" {
		socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil, nil, errors.New("no private key is given and no SSH agent answers\nName a key file, or run `ssh-add`.")
		}
		return ssh.PublicKeysCallback(agent.NewClient(socket).Signers), func() { socket.Close() }, nil
	}
	data, err := os.ReadFile(t.KeyFile)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the private key: %w", err)
	}
	key, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the private key %s: %w\nFor a key with a passphrase, use the SSH agent.", t.KeyFile, err)
	}
	return ssh.PublicKeys(key), func() {}, nil
}
