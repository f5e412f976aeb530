package disk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// FormatOf tells a qcow2 image from a raw one. It refuses an image that draws on other files, since its digest
// would then not cover what boots.
func FormatOf(ctx context.Context, path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := qemuImg.find(); err != nil {
		return "", err
	}
	out, err := qemuImg.run(ctx, "", "", "info", "--output=json", path)
	if err != nil {
		return "", exit.With(exit.Usage, err)
	}
	var info struct {
		Format   string `json:"format"`
		Backing  string `json:"backing-filename"`
		Specific struct {
			Data struct {
				DataFile string `json:"data-file"`
			} `json:"data"`
		} `json:"format-specific"`
	}
	if err := json.Unmarshal([]byte(out.stdout), &info); err != nil {
		return "", fmt.Errorf("reading what qemu-img says of %s: %w", path, err)
	}
	const next = "Make a whole image of it with `qemu-img convert -O qcow2`."
	if info.Format != QCOW2 && info.Format != Raw {
		return "", exit.With(exit.Usage, fmt.Errorf("%s is in the format %s, not qcow2 or raw\n%s", path, info.Format, next))
	}
	if other := info.Backing + info.Specific.Data.DataFile; other != "" {
		return "", exit.With(exit.Usage, fmt.Errorf("%s keeps part of its content in %s\n%s", path, other, next))
	}
	return info.Format, nil
}

// Overlay makes a qcow2 file at path that reads from base and keeps all writes to itself.
// A size above zero makes it that large, as a cloud does to a volume.
func Overlay(ctx context.Context, base, format, path string, size int64) error {
	base, err := filepath.Abs(base)
	if err != nil {
		return err
	}
	args := []string{"create", "-q", "-f", QCOW2, "-F", format, "-b", base, "./" + filepath.Base(path)}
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
