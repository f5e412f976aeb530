package disk

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
)

// Overlay makes a qcow2 file at path that reads from base and keeps all writes to itself.
// A size above zero makes it that large, as a cloud does to a volume.
func Overlay(ctx context.Context, base, format, path string, size int64) error {
	base, err := filepath.Abs(base)
	if err != nil {
		return err
	}
	args := []string{"create", "-q", "-f", diskfile.QCOW2, "-F", format, "-b", base, "./" + filepath.Base(path)}
	if size > 0 {
		args = append(args, fmt.Sprint(size))
	}
	_, err = qemuImg.run(ctx, filepath.Dir(path), "", args...)
	return err
}

// WriteFAT makes a small labelled volume with these files, such as a cloud-init seed.
func WriteFAT(ctx context.Context, path, label string, files map[string][]byte) (err error) {
	work, err := os.MkdirTemp(filepath.Dir(path), ".fat-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work)) }()
	size := int64(2 * mib)
	args := []string{"-i", rawName, "-Q"}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(work, name), data, 0o600); err != nil {
			return err
		}
		size += roundUp(int64(len(data)), mib)
		args = append(args, "./"+name)
	}
	if _, err := mkfsVFAT.run(ctx, work, "", "-C", "-n", label, rawName, fmt.Sprint(size/kib)); err != nil {
		return err
	}
	if _, err := mcopy.run(ctx, work, "", append(args, "::/")...); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, rawName), path)
}
