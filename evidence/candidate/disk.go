package candidate

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// Disk identifies a disk image.
type Disk struct {
	// File is the image's name within the candidate's folder. It is empty if the builder left the image in a cloud.
	File string `json:"file"`
	// Format is "qcow2" or "raw".
	Format string `json:"format"`
	SHA256 string `json:"sha256"`
}

// DiskPath is where the disk image is.
func (c Candidate) DiskPath() string { return filepath.Join(c.Dir, c.Disk.File) }

// CheckFormat refuses a disk that is not in its stated format, which no digest covers.
func (c Candidate) CheckFormat() error {
	file, err := os.Open(c.DiskPath())
	if err != nil {
		return exit.With(exit.Usage, fmt.Errorf("reading the disk: %w", err))
	}
	defer file.Close()
	magic, err := io.ReadAll(io.LimitReader(file, 4))
	format := diskfile.Raw
	if string(magic) == "QFI\xfb" {
		format = diskfile.QCOW2
	}
	if err == nil && format != c.Disk.Format {
		err = exit.With(exit.Image, fmt.Errorf("%s is a %s disk, and %s calls it %q\nBuild the image again, with the format that you want.",
			c.DiskPath(), format, FileName, c.Disk.Format))
	}
	return err
}
