// Package stored reads and writes the JSON files that outlive a release.
package stored

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/internal/textfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/version"
)

// ErrNewer marks a sound file that only a later release can read.
var ErrNewer = errors.New("a later release wrote it")

// Decode reads a file that has to have this schema. Give its result to Encode when the file is written again.
func Decode[T any](data []byte, schema int, into *T) (Original, error) {
	data, err := textfile.Decode("the file", data)
	if err != nil {
		return "", err
	}
	// The schema comes first, since another one may give a field another type.
	var head struct {
		Schema int `json:"schema"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return "", withLine(data, err)
	case head.Schema > schema:
		return "", fmt.Errorf("%w: it has schema %d, and release %s reads schema %d", ErrNewer, head.Schema, version.Version, schema)
	case head.Schema != schema:
		return "", fmt.Errorf("it has schema %d and this release reads schema %d", head.Schema, schema)
	}
	return Original(data), withLine(data, json.Unmarshal(data, into))
}

func withLine(data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = mismatch.Offset
	} else {
		return err
	}
	return fmt.Errorf("line %d: %w", 1+bytes.Count(data[:min(max(offset-1, 0), int64(len(data)))], []byte("\n")), err)
}

// Original is a file as it was read. It is empty for a new file.
type Original string

// Encode gives a value's stored form, with the fields of the original that this release does not know.
func Encode[T any](value T, original Original) ([]byte, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if original != "" {
		var before T
		if err := json.Unmarshal([]byte(original), &before); err != nil {
			return nil, err
		}
		known, err := json.Marshal(before)
		if err != nil {
			return nil, err
		}
		data = withUnknown(json.RawMessage(original), known, data)
	}
	var out bytes.Buffer
	err = json.Indent(&out, bytes.TrimSpace(data), "", "  ")
	return append(out.Bytes(), '\n'), err
}
