package lock

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/hpcimage/packer-plugin-hpc/internal/download"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// Key is what a repository's key file held when it was first downloaded.
type Key struct {
	Repository   string   `json:"repository"`
	Path         string   `json:"path"`
	Fingerprints []string `json:"fingerprints"`
	Armoured     string   `json:"armoured"`
}

const maxKeySize = 1 << 20

// Repositories are the plan's, each with the lock's key in place of its address.
func (p Pinned) Repositories() []recipes.Repository {
	all := slices.Clone(p.Plan.Repositories)
	for i := range all {
		for _, key := range p.Variant.Keys {
			if key.Repository == all[i].Name && all[i].KeyPath != "" {
				all[i].Key = key.Armoured
			}
		}
	}
	return all
}

// keys downloads each key once. Were it taken anew with every index, a signature would prove nothing.
func (r resolver) keys(ctx context.Context) (keys []Key, err error) {
	for _, repository := range r.Plan.Repositories {
		if repository.KeyPath == "" {
			continue
		}
		i := slices.IndexFunc(r.Before.Keys, func(k Key) bool {
			return k.Repository == repository.Name && k.Path == repository.KeyPath &&
				(repository.Fingerprint == "" || slices.Equal(k.Fingerprints, []string{repository.Fingerprint}))
		})
		if i >= 0 {
			keys = append(keys, r.Before.Keys[i])
			continue
		}
		key, err := r.downloadKey(ctx, repository)
		if err != nil {
			return nil, fmt.Errorf("fetching the signing key of %s: %w", repository.Name, err)
		}
		if keys = append(keys, key); repository.Fingerprint == "" {
			r.say(fmt.Sprintf("No fingerprint is given for %s, so the lock records this download of its key: %s", repository.Name, strings.Join(key.Fingerprints, ", ")))
		}
	}
	return keys, nil
}

func (r resolver) downloadKey(ctx context.Context, repository recipes.Repository) (Key, error) {
	address, err := r.Mirrors.Address(ctx, cmp.Or(repository.KeyFrom, repository.Name))
	if err != nil {
		return Key{}, err
	}
	data, err := download.Bytes(ctx, download.Join(address, repository.KeyPath), maxKeySize)
	if err != nil {
		return Key{}, err
	}
	key, err := readKey(data, repository.Fingerprint)
	key.Repository, key.Path = repository.Name, repository.KeyPath
	return key, err
}

// readKey keeps the packets of the wanted primary key, or of all. They are not rewritten, so that apt and rpm judge the originals.
func readKey(data []byte, wanted string) (key Key, err error) {
	if data, err = dearmour(data); err != nil {
		return key, err
	}
	var text strings.Builder
	out, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err != nil {
		return key, err
	}
	const primaryTag = 6
	var all []string
	keep := false
	for packets := packet.NewOpaqueReader(bytes.NewReader(data)); err == nil; {
		var next *packet.OpaquePacket
		if next, err = packets.Next(); err == nil && next.Tag == primaryTag {
			parsed, _ := next.Parse()
			primary, ok := parsed.(*packet.PublicKey)
			if keep = false; ok {
				fingerprint := fmt.Sprintf("%X", primary.Fingerprint)
				if all, keep = append(all, fingerprint), wanted == "" || wanted == fingerprint; keep {
					key.Fingerprints = append(key.Fingerprints, fingerprint)
				}
			}
		}
		if err == nil && keep {
			err = next.Serialize(out)
		}
	}
	switch {
	case !errors.Is(err, io.EOF) || all == nil:
		return key, errors.New("the file holds no OpenPGP key\nCheck the repository's key_path, and the mirror.")
	case key.Fingerprints == nil:
		return key, fmt.Errorf("the file holds %s, and not %s\nCheck the mirror, and ask the vendor whether its key has changed.", strings.Join(all, ", "), wanted)
	}
	err = out.Close()
	key.Armoured = text.String() + "\n"
	return key, err
}

// dearmour joins the blocks of a text file, and leaves a binary one as it is.
func dearmour(data []byte) (packets []byte, err error) {
	const begin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	blocks := strings.Split(string(data), begin)[1:]
	if len(blocks) == 0 {
		return data, nil
	}
	for _, text := range blocks {
		block, err := armor.Decode(strings.NewReader(begin + text))
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(block.Body)
		if err != nil {
			return nil, err
		}
		packets = append(packets, body...)
	}
	return packets, nil
}
