// Package signing signs kernel modules on the host, so that the key never comes near the image.
package signing

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Key is a private key that only openssl reads, with its certificate.
type Key struct {
	Certificate                     *x509.Certificate
	path, certificatePath, password string
}

// Load reads a certificate in PEM or DER, and makes sure that the key belongs to it and can sign.
func Load(ctx context.Context, path, certificatePath, password string) (*Key, error) {
	der, err := os.ReadFile(certificatePath)
	if err != nil {
		return nil, err
	}
	// One file often holds both the key and the certificate.
	for block, rest := pem.Decode(der); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			der = block.Bytes
			break
		}
	}
	k := &Key{path: path, certificatePath: certificatePath, password: password}
	if k.Certificate, err = x509.ParseCertificate(der); err != nil {
		return nil, fmt.Errorf("%s is no certificate in PEM or DER: %w", certificatePath, err)
	}
	if k.Certificate.Subject.CommonName == "" {
		return nil, fmt.Errorf("%s has no common name, by which a module names its signer", certificatePath)
	}
	if _, err := k.Sign(ctx, []byte("a trial")); err != nil {
		return nil, fmt.Errorf("%w\nCheck that the key is the certificate's, and its password.", err)
	}
	return k, nil
}

// A signed module ends with the signature, the kernel's struct module_signature, and this.
const (
	marker      = "~Module signature appended~\n"
	trailerSize = 12
	pkcs7       = 2
)

// Sign returns a module with this key's signature in place of any other.
func (k *Key) Sign(ctx context.Context, module []byte) ([]byte, error) {
	module, err := unsigned(module)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "openssl", "cms", "-sign", "-binary", "-nocerts", "-noattr", "-md", "sha256", "-outform", "DER",
		"-signer", k.certificatePath, "-inkey", k.path, "-passin", "env:HPCIMAGE_KEY_PASSWORD")
	var stderr bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "HPCIMAGE_KEY_PASSWORD="+k.password), bytes.NewReader(module), &stderr
	signature, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("signing with openssl: %w\n%s", err, strings.TrimSpace(stderr.String()))
	}
	trailer := binary.BigEndian.AppendUint32([]byte{2: pkcs7, 7: 0}, uint32(len(signature)))
	return slices.Concat(module, signature, trailer, []byte(marker)), nil
}

func unsigned(module []byte) ([]byte, error) {
	rest, signed := bytes.CutSuffix(module, []byte(marker))
	if !signed {
		return module, nil
	}
	if len(rest) >= trailerSize {
		if end := int64(len(rest)) - trailerSize - int64(binary.BigEndian.Uint32(rest[len(rest)-4:])); end >= 0 {
			return rest[:end], nil
		}
	}
	return nil, errors.New("the module's old signature is damaged")
}
