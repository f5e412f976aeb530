package kmod

import (
	"bytes"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
)

// signature reports whether a signature is appended, and the common name of its signer if that can be read.
// It verifies nothing: only the kernel knows which keys it trusts.
func signature(data []byte) (signed bool, signer string) {
	// The PKCS #7 message is followed by a descriptor that ends with its length, and then by the marker.
	const descriptor = 12
	data, signed = bytes.CutSuffix(data, []byte("~Module signature appended~\n"))
	if !signed || len(data) < descriptor {
		return false, ""
	}
	end := len(data) - descriptor
	length := int(binary.BigEndian.Uint32(data[len(data)-4:]))
	var message struct {
		Type   asn1.ObjectIdentifier
		Signed struct {
			Version          int
			Digests, Content asn1.RawValue
			Certificates     asn1.RawValue `asn1:"optional,tag:0"`
			Signers          []struct {
				Version int
				ID      struct{ Issuer pkix.RDNSequence }
			} `asn1:"set"`
		} `asn1:"explicit,tag:0"`
	}
	if _, err := asn1.Unmarshal(data[max(0, end-length):end], &message); err != nil || len(message.Signed.Signers) == 0 {
		return true, ""
	}
	var name pkix.Name
	name.FillFromRDNSequence(&message.Signed.Signers[0].ID.Issuer)
	return true, name.CommonName
}
