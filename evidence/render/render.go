// Package render writes a report as JUnit for CI, and as a page for people.
package render

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
)

// Files names where to write each form. One with no name is not written.
type Files struct{ JUnit, HTML string }

// Write writes the report. The candidate is nil for an image that came without one.
func (f Files) Write(r report.Report, c *candidate.Candidate) error {
	return errors.Join(
		write(f.JUnit, func() ([]byte, error) { return JUnit(r) }),
		write(f.HTML, func() ([]byte, error) { return HTML(r, c) }),
	)
}

func write(path string, form func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	data, err := form()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return fmt.Errorf("writing the report %s: %w", path, err)
	}
	return nil
}
