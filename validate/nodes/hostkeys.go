package nodes

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// hostKeys is what a known-hosts file says of one node. It judges as OpenSSH does with StrictHostKeyChecking.
type hostKeys struct {
	node
	file  string
	check ssh.HostKeyCallback
	keys  []ssh.PublicKey
	// certified has those of the node's addresses for which the file names an authority.
	certified []string
}

func readHostKeys(file string, n node) (hostKeys, error) {
	db, err := knownhosts.NewDB(file)
	if err != nil {
		return hostKeys{}, exit.With(exit.Usage, fmt.Errorf("reading the known hosts: %w", err))
	}
	h := hostKeys{node: n, file: file, check: db.HostKeyCallback()}
	// OpenSSH ignores a name's case, and takes the entries without a port if there is none with it.
	for _, port := range []string{n.port, "22"} {
		var keys []ssh.PublicKey
		for _, host := range slices.Compact([]string{n.host, strings.ToLower(n.host)}) {
			address := net.JoinHostPort(host, port)
			for _, entry := range db.HostKeys(address) {
				if !entry.Cert {
					keys = append(keys, entry.PublicKey)
				} else if host == strings.ToLower(host) { // capitals must not get a host past a pattern's exceptions
					h.certified = append(h.certified, address)
				}
			}
		}
		if h.keys == nil {
			h.keys = keys
		}
	}
	return h, nil
}

// algorithms has the node show what the file can vouch for. An authority's own type says nothing of the keys that it
// signs, so every kind of certificate comes first. The rest is there so that a refusal can name its cause.
func (h hostKeys) algorithms() []string {
	rank := func(algorithm string) int {
		switch {
		case strings.Contains(algorithm, "-cert-"):
			if h.certified != nil {
				return 0
			}
			return 3
		case slices.ContainsFunc(h.keys, func(k ssh.PublicKey) bool {
			return k.Type() == algorithm || k.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-")
		}):
			return 1
		}
		return 2
	}
	algorithms := ssh.SupportedAlgorithms().HostKeys
	slices.SortStableFunc(algorithms, func(a, b string) int { return rank(a) - rank(b) })
	return algorithms
}

// hostKeyError is a refusal of the key that a node has shown.
type hostKeyError struct{ error }

// verify is an ssh.HostKeyCallback. A key that the file has is enough, whatever is wrong with its certificate.
func (h hostKeys) verify(_ string, from net.Addr, shown ssh.PublicKey) error {
	refuse := func(format string, args ...any) error { return hostKeyError{fmt.Errorf(format, args...)} }
	key, signer := shown, shown
	certificate, isCertificate := shown.(*ssh.Certificate)
	if isCertificate {
		key, signer = certificate.Key, certificate.SignatureKey
	}
	for _, k := range []ssh.PublicKey{key, signer} {
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](h.check(h.address(), from, k)); ok {
			return refuse("%s:%d revokes the host key of %s, or the authority that signed it\nGive the node a new key or certificate.", h.file, revoked.Revoked.Line, h.name())
		}
	}
	if slices.ContainsFunc(h.keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) }) {
		return nil
	}
	const add = "Verify it on the node's console, and put it in that file."
	switch fingerprint := ssh.FingerprintSHA256(key); {
	case isCertificate && h.certified != nil:
		var err error
		for _, address := range h.certified {
			if err = h.check(address, from, certificate); err == nil {
				return nil
			}
		}
		return refuse("the host certificate of %s is refused: %w\nHave an authority in %s sign the node's key for the name %s.", h.name(), err, h.file, h.host)
	case h.keys != nil:
		return refuse("the host key of %s is not the one in %s, but %s\nA new image makes a new key. "+add, h.name(), h.file, fingerprint)
	case h.certified != nil:
		return refuse("%s shows no certificate, and %s has only an authority for it\n"+
			"A new image makes a new key. Have it signed, or verify %s on the node's console and put it in that file.", h.name(), h.file, fingerprint)
	default:
		return refuse("the host key of %s, %s, is not in %s\n"+add, h.name(), fingerprint, h.file)
	}
}
