// Package diskfile digests, copies and identifies the file of a disk image, without looking inside.
package diskfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// The formats of a disk image, as QEMU names them.
const (
	QCOW2 = "qcow2"
	Raw   = "raw"
)

// FormatOf tells a qcow2 image from a raw one. It refuses an image that draws on other files, since its digest
// would then not cover what boots.
func FormatOf(ctx context.Context, path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	out, err := QemuImg(ctx, "info", "--output=json", path)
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
	if err := json.Unmarshal(out, &info); err != nil {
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

// QemuImg runs qemu-img, and returns what it prints.
func QemuImg(ctx context.Context, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "qemu-img", args...).Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, exit.With(exit.Host, errors.New("qemu-img is not installed\nInstall the package qemu-utils."))
	}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("qemu-img %s: %w\n%s", args[0], err, bytes.TrimSpace(failed.Stderr))
	}
	return out, err
}
