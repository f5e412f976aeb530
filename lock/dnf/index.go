package dnf

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/hpcimage/packer-plugin-hpc/internal/download"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// Source is a repository at an address.
type Source struct {
	recipes.Repository
	Address string
}

// folders are those that hold a repodata, under the address.
func (s Source) folders() (folders []string) {
	if len(s.Suites) == 0 {
		return []string{path.Clean(s.Folder)}
	}
	for _, suite := range s.Suites {
		folders = append(folders, path.Join(s.Folder, suite))
	}
	return folders
}

func (s Source) id(folder int) string { return fmt.Sprintf("hpcimage-%s-%d", s.Name, folder+1) }

// Stanzas is the source in the form of a .repo file. The key is a file's path.
func (s Source) Stanzas(key string) (text string) {
	for i, folder := range s.folders() {
		text += fmt.Sprintf("[%s]\nname=%s %s\nbaseurl=%s\ngpgcheck=1\ngpgkey=file://%s\nmodule_hotfixes=%t\nexcludepkgs=%s\n\n",
			s.id(i), s.Name, folder, download.Join(s.Address, folder), key, s.ModuleHotfixes, strings.Join(s.Exclude, ","))
	}
	return text
}

func (s Source) key() (string, error) {
	if s.Key != "" {
		return s.Key, nil
	}
	key, err := os.ReadFile(s.Keyring)
	if err != nil {
		err = fmt.Errorf("the keyring of %s: %w\nInstall the package that holds it on this host.", s.Name, err)
	}
	return string(key), err
}

// index is the host's copy of a repodata. dnf sees only such copies, and so no address and no password.
type index struct {
	ID       string   `json:"id"`
	Dir      string   `json:"dir"`
	Exclude  []string `json:"exclude"`
	Hotfixes bool     `json:"hotfixes"`

	source Source
	folder string
	// signed is false for a repository that signs only its packages, as EPEL does.
	signed bool
}

const (
	repomd        = "repodata/repomd.xml"
	maxRepomdSize = 4 << 20
)

// fetch checks the signature of repomd.xml. dnf checks the other files against the checksums in that.
func (x *index) fetch(ctx context.Context) error {
	address := func(name string) string { return download.Join(x.source.Address, path.Join(x.folder, name)) }
	top, err := download.Bytes(ctx, address(repomd), maxRepomdSize)
	if err != nil {
		return err
	}
	signature, err := download.Bytes(ctx, address(repomd+".asc"), maxRepomdSize)
	if x.signed = !errors.Is(err, download.ErrGone); x.signed && err == nil {
		err = x.source.verify(top, signature)
	}
	if x.signed && err != nil {
		return err
	}
	var listing struct {
		Data []struct {
			Type     string `xml:"type,attr"`
			Location struct {
				Path string `xml:"href,attr"`
			} `xml:"location"`
		} `xml:"data"`
	}
	if err := errors.Join(xml.Unmarshal(top, &listing), x.store(repomd, bytes.NewReader(top))); err != nil {
		return err
	}
	for _, part := range listing.Data {
		// dnf also opens the lists of groups and of advisories, if there are any.
		if name := part.Location.Path; !slices.Contains([]string{"other", "primary_db", "filelists_db", "other_db"}, part.Type) && !strings.HasSuffix(name, ".zck") {
			if err := download.Read(ctx, address(name), func(r io.Reader) error { return x.store(name, r) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *index) store(name string, content io.Reader) error {
	root, err := os.OpenRoot(x.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (s Source) verify(text, signature []byte) error {
	key, err := s.key()
	if err != nil {
		return err
	}
	keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(key))
	if err == nil {
		_, err = openpgp.CheckArmoredDetachedSignature(keys, bytes.NewReader(text), bytes.NewReader(signature), nil)
	}
	return err
}

// verifyPackage stands in for the signature of an index.
func (x *index) verifyPackage(ctx context.Context, file string) error {
	db := filepath.Join(x.Dir, "keys")
	if _, err := os.Stat(db); err != nil {
		key, err := x.source.key()
		if err == nil {
			err = os.WriteFile(db+".asc", []byte(key), 0o600)
		}
		if err == nil {
			_, err = run(ctx, nil, "rpmkeys", "--dbpath", db, "--import", db+".asc")
		}
		if err != nil {
			return err
		}
	}
	// By default, rpm is content with the digests of a package that has no signature.
	out, err := run(ctx, nil, "rpmkeys", "--dbpath", db, "--define", "_pkgverify_level all", "--checksig", file)
	if err != nil {
		return fmt.Errorf("%w%s", err, bytes.TrimSpace(bytes.TrimPrefix(out, []byte(file+":"))))
	}
	return nil
}
