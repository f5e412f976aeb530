package download

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/redact"
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
)

// ErrChecksum means that the file arrived whole, and is another than the one asked for.
var ErrChecksum = errors.New("wrong checksum")

// Store is a folder of files, each named after its SHA-256.
type Store struct {
	Dir    string
	claims *claims
}

// Get returns the path of the file with the given digest, and downloads it if the store has no sound copy.
func (s Store) Get(ctx context.Context, digest string, locate func() (address string, err error)) (string, error) {
	path := filepath.Join(s.Dir, digest)
	s.Use(digest)
	if found, _ := digestOf(path); found == digest {
		return path, nil
	}
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return "", err
	}
	release, err := filelock.Acquire(ctx, path+".lock", nil)
	if err != nil {
		return "", err
	}
	defer release()
	if found, _ := digestOf(path); found == digest {
		return path, nil
	}
	address, err := locate()
	if err != nil {
		return "", err
	}

	part := path + ".part"
	_, err = os.Stat(part)
	leftover := err == nil
	err = fetch(ctx, address, part, digest)
	if leftover && errors.Is(err, ErrChecksum) {
		// The damage may be in what an earlier run left, so the server gets a fair try.
		err = fetch(ctx, address, part, digest)
	}
	if err != nil {
		return "", err
	}
	return path, os.Rename(part, path)
}

// Take downloads a file whose digest nobody has published, and returns the digest.
func (s Store) Take(ctx context.Context, address string) (string, error) {
	if err := os.MkdirAll(s.Dir, 0o755); err != nil {
		return "", err
	}
	dir, remove, err := tempdir.New(s.Dir, "download")
	if err != nil {
		return "", err
	}
	defer remove()
	part := filepath.Join(dir, "file")
	if err := retry(ctx, address, func() error { return resume(ctx, address, part) }); err != nil {
		return "", err
	}
	digest, err := digestOf(part)
	if err != nil {
		return "", err
	}
	s.Use(digest)
	return digest, os.Rename(part, filepath.Join(s.Dir, digest))
}

func fetch(ctx context.Context, address, part, digest string) error {
	if err := retry(ctx, address, func() error { return resume(ctx, address, part) }); err != nil {
		return err
	}
	found, err := digestOf(part)
	if err == nil && found != digest {
		err = errors.Join(fmt.Errorf("%s: %w: it is %s and should be %s", redact.Secrets(address), ErrChecksum, found, digest), os.Remove(part))
	}
	return err
}

func resume(ctx context.Context, address, part string) error {
	var offset int64
	if info, err := os.Stat(part); err == nil {
		offset = info.Size()
	}
	body, resumed, err := open(ctx, address, offset)
	if err != nil {
		return err
	}
	defer body.Close()
	mode := os.O_TRUNC
	if resumed {
		mode = os.O_APPEND
	}
	file, err := os.OpenFile(part, os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, body)
	return errors.Join(err, file.Close())
}

func digestOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
