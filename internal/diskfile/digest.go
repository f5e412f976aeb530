package diskfile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
)

const pieceSize = 256 << 10

// Digest returns the SHA-256 of the file at path.
func Digest(ctx context.Context, path string) (string, error) {
	return stream(ctx, path, func([]byte, int64) error { return nil })
}

// stream hands a file to use piece by piece, and returns the SHA-256 of exactly those bytes.
func stream(ctx context.Context, path string, use func(piece []byte, offset int64) error) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("reading the disk: %w", err)
	}
	defer file.Close()
	hash := sha256.New()
	buffer := make([]byte, pieceSize)
	for offset := int64(0); ctx.Err() == nil; {
		n, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return hex.EncodeToString(hash.Sum(nil)), nil
		}
		if err != nil {
			return "", fmt.Errorf("reading the disk: %w", err)
		}
		hash.Write(buffer[:n])
		if err := use(buffer[:n], offset); err != nil {
			return "", err
		}
		offset += int64(n)
	}
	return "", ctx.Err()
}

// Copy makes a new file with the bytes of another, and returns the SHA-256 of what it wrote. Zeros become holes.
func Copy(ctx context.Context, from, to string) (sha256 string, err error) {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", err
	}
	var size int64
	zeros := make([]byte, pieceSize)
	sha256, err = stream(ctx, from, func(piece []byte, offset int64) error {
		size = offset + int64(len(piece))
		if bytes.Equal(piece, zeros[:len(piece)]) {
			return nil
		}
		_, err := file.WriteAt(piece, offset)
		return err
	})
	if err == nil {
		err = errors.Join(file.Truncate(size), file.Sync())
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(to))
	}
	return sha256, nil
}
