// Package peer connects two nodes that share a token. The token itself never crosses the network.
package peer

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net"
	"time"
)

const (
	// handshakeTime is how long a stranger can hold a connection.
	handshakeTime = 30 * time.Second
	// maxBytes is the most that a connection carries. Its largest message is a test's log.
	maxBytes = 16 << 20
)

// ErrToken means that the other node did not prove that it has the token.
var ErrToken = errors.New("the two nodes have different tokens")

// Conn carries JSON values between two nodes that have proved their token to each other.
type Conn struct {
	raw     net.Conn
	encoder *json.Encoder
	decoder *json.Decoder
	stop    func() bool
}

// Send writes a value.
func Send[T any](c *Conn, value T) error { return c.encoder.Encode(value) }

// Receive reads a value.
func Receive[T any](c *Conn) (value T, err error) {
	err = c.decoder.Decode(&value)
	return value, err
}

// Close hangs up.
func (c *Conn) Close() {
	c.stop()
	c.raw.Close()
}

// Dial connects to a serving node. The connection ends with ctx.
func Dial(ctx context.Context, address, token string) (*Conn, error) {
	raw, err := (&net.Dialer{Timeout: handshakeTime}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	// The certificate means nothing. The server proves itself by the token, bound to this very session.
	return secure(ctx, raw, tls.Client(raw, &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS13}), token, true)
}

// Server accepts connections.
type Server struct {
	config *tls.Config
	token  string
}

// NewServer makes a server with a key of its own, which lasts as long as it does.
func NewServer(token string) (Server, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return Server{}, err
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return Server{}, fmt.Errorf("making a certificate: %w", err)
	}
	return Server{token: token, config: &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		MinVersion:   tls.VersionTLS13, SessionTicketsDisabled: true,
	}}, nil
}

// Accept takes over a new connection. The connection ends with ctx.
func (s Server) Accept(ctx context.Context, raw net.Conn) (*Conn, error) {
	return secure(ctx, raw, tls.Server(raw, s.config), s.token, false)
}

func secure(ctx context.Context, raw net.Conn, session *tls.Conn, token string, client bool) (*Conn, error) {
	c := &Conn{
		raw: raw, encoder: json.NewEncoder(session), decoder: json.NewDecoder(io.LimitReader(session, maxBytes)),
		stop: context.AfterFunc(ctx, func() { raw.Close() }),
	}
	timer := time.AfterFunc(handshakeTime, func() { raw.Close() })
	defer timer.Stop()
	if err := authenticate(session, token, client); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// authenticate has the client prove itself first, so that a stranger learns nothing to guess the token from.
func authenticate(session *tls.Conn, token string, client bool) error {
	if err := session.Handshake(); err != nil {
		return fmt.Errorf("the other end is not hpcprobe: %w", err)
	}
	state := session.ConnectionState()
	binding, err := state.ExportKeyingMaterial("EXPERIMENTAL hpcprobe", nil, sha256.Size)
	if err != nil {
		return err
	}
	proof := func(ofClient bool) []byte {
		mac := hmac.New(sha256.New, []byte(token))
		fmt.Fprintf(mac, "%t %x", ofClient, binding)
		return mac.Sum(nil)
	}
	if client {
		if _, err := session.Write(proof(true)); err != nil {
			return err
		}
	}
	theirs := make([]byte, sha256.Size)
	if _, err := io.ReadFull(session, theirs); err != nil {
		return fmt.Errorf("waiting for proof of the token: %w", err)
	}
	answer, verdict := proof(false), error(nil)
	if !hmac.Equal(theirs, proof(!client)) {
		answer, verdict = make([]byte, sha256.Size), ErrToken
	}
	if !client {
		_, err = session.Write(answer)
	}
	return errors.Join(verdict, err)
}
