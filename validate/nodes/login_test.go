package nodes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hpcimage/packer-plugin-hpc/tests/standin/remotetest"
)

// Each case is let in or refused as by OpenSSH 9.2 with StrictHostKeyChecking.
func TestHostKeysAreJudgedAsOpenSSHDoes(t *testing.T) {
	signer := func(private any, err error) ssh.Signer {
		must(t, err)
		s, err := ssh.NewSignerFromKey(private)
		must(t, err)
		return s
	}
	user, keyFile := remotetest.NewKey(t)
	ed, _ := remotetest.NewKey(t)
	old, _ := remotetest.NewKey(t)
	ca, _ := remotetest.NewKey(t)
	ec, big := signer(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), signer(rsa.GenerateKey(rand.Reader, 2048))
	bigCA := signer(rsa.GenerateKey(rand.Reader, 2048))
	certified := func(host, authority ssh.Signer, spoil func(*ssh.Certificate)) []ssh.Signer {
		c := &ssh.Certificate{Key: host.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{"localhost"}, ValidBefore: ssh.CertTimeInfinity}
		if spoil != nil {
			spoil(c)
		}
		must(t, c.SignCert(rand.Reader, authority))
		s, err := ssh.NewCertSigner(c, host)
		must(t, err)
		return []ssh.Signer{s, host}
	}
	line := func(start string, key ssh.Signer) string {
		return start + " " + string(ssh.MarshalAuthorizedKey(key.PublicKey()))
	}
	expired := func(c *ssh.Certificate) { c.ValidBefore = uint64(time.Now().Add(-time.Hour).Unix()) }
	const authority = "@cert-authority NODE"
	all, good := []ssh.Signer{ed, ec, big}, certified(ed, ca, nil)

	for name, c := range map[string]struct {
		has            []ssh.Signer
		known, refusal string
	}{
		"certificate":                    {good, line(authority, ca), ""},
		"authority for every host":       {good, line("@cert-authority *", ca), ""},
		"authority without the port":     {good, line("@cert-authority local*,!other", ca), ""},
		"hashed authority":               {good, line("@cert-authority HASHED", ca), ""},
		"RSA authority, Ed25519 host":    {certified(ed, bigCA, nil), line(authority, bigCA), ""},
		"Ed25519 authority, RSA host":    {certified(big, ca, nil), line(authority, ca), ""},
		"certificate and a stale key":    {good, line("NODE", old) + line(authority, ca), ""},
		"wildcard and a stale key":       {good, line("NODE", old) + line("@cert-authority *", ca), ""},
		"certificate and a known key":    {good, line("NODE", ed), ""},
		"known key, foreign certificate": {good, line(authority, bigCA) + line("NODE", ed), ""},
		"known key, expired certificate": {certified(ed, ca, expired), line(authority, ca) + line("NODE", ed), ""},
		"authority, and only a key":      {all, line(authority, ca) + line("NODE", ec), ""},
		"hashed":                         {all, line("HASHED", ed), ""},
		"only its ECDSA key is known":    {all, line("NODE", ec), ""},
		"only its RSA key is known":      {all, line("NODE", big), ""},
		"an old key and the new":         {all, line("NODE", old) + line("NODE", ed), ""},
		"known without the port":         {all, line("localhost", ed), ""},
		"CRLF and a comment":             {all, "# nodes\r\n" + strings.ReplaceAll(line("NODE", ed), "\n", "\r\n"), ""},

		"unknown":                    {all, line("other", ed), "is not in"},
		"changed":                    {all, line("NODE", old), "is not the one in"},
		"changed on this port":       {all, line("NODE", old) + line("localhost", ed), "is not the one in"},
		"another authority":          {good, line(authority, bigCA), "certificate"},
		"authority for other hosts":  {good, line("@cert-authority *.example", ca), "is not in"},
		"host is excepted":           {good, line("@cert-authority *ost,!localhost", ca), "is not in"},
		"authority without its mark": {good, line("NODE", ca), "is not the one in"},
		"no certificate":             {all, line(authority, ca), "no certificate"},
		"the authority's own key":    {[]ssh.Signer{ca}, line(authority, ca), "no certificate"},
		"expired":                    {certified(ed, ca, expired), line(authority, ca), "expired"},
		"for another host":           {certified(ed, ca, func(c *ssh.Certificate) { c.ValidPrincipals = []string{"other"} }), line(authority, ca), "principal"},
		"a user's certificate":       {certified(ed, ca, func(c *ssh.Certificate) { c.CertType = ssh.UserCert }), line(authority, ca), "certificate"},
		"revoked key":                {all, line("NODE", ed) + line("@revoked *", ed), "known_hosts:2 revokes"},
		"revoked certified key":      {good, line(authority, ca) + line("@revoked *", ed), "known_hosts:2 revokes"},
		"revoked authority":          {good, line(authority, ca) + line("NODE", ed) + line("@revoked *", ca), "known_hosts:3 revokes"},
	} {
		t.Run(name, func(t *testing.T) {
			_, port, err := net.SplitHostPort(remotetest.StartAs(t, c.has, user).Address)
			must(t, err)
			entry, file := "[localhost]:"+port, filepath.Join(t.TempDir(), "known_hosts")
			put(t, file, strings.NewReplacer("NODE ", entry+" ", "HASHED ", knownhosts.HashHostname(entry)+" ").Replace(c.known))
			for _, host := range []string{"localhost", "LocalHost"} {
				m, err := Target{KeyFile: keyFile, KnownHostsFile: file}.login(t.Context(), node{"someone", host, port})
				if err == nil {
					m.Close()
				}
				if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
					t.Errorf("%s: got %v, want %q", host, err, c.refusal)
				}
			}
		})
	}
}
