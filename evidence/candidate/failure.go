package candidate

import (
	"fmt"
	"os"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/stored"
)

// These follow the name of a candidate's folder in those of a failed build's record and log.
const (
	FailureSuffix = ".failed.json"
	LogSuffix     = ".log"
)

// Failure is what a build leaves beside a candidate's folder when it makes no candidate. The next good build removes it.
type Failure struct {
	Schema int            `json:"schema"`
	Stack  manifest.Stack `json:"stack"`
	Error  string         `json:"error"`
	// Status says whose fault it was. Without one, the image is blamed.
	Status   exit.Status `json:"status,omitempty"`
	Timeline []Step      `json:"timeline,omitempty"`
}

// Save writes the failure beside a candidate's folder.
func (f Failure) Save(dir string) error {
	f.Schema = Schema
	data, err := stored.Encode(f, "")
	if err != nil {
		return err
	}
	return atomicfile.Write(dir+FailureSuffix, data)
}

// LoadFailure reads a failure's file.
func LoadFailure(path string) (f Failure, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		_, err = stored.Decode(data, Schema, &f)
	}
	if err != nil {
		return Failure{}, fmt.Errorf("reading %s: %w", path, err)
	}
	return f, nil
}
