package cache

import (
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

const imageSchema = 1

// image is a finished image's image.json.
type image struct {
	Schema int `json:"schema"`
	// Candidate is as the builder left it, with no report.
	Candidate json.RawMessage `json:"candidate"`
	// CRC covers the disk and Candidate. The disk stays in the candidate's folder, and changes when someone boots it there.
	CRC uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// PutImage remembers a finished disk in place of the last one for the same candidate folder.
func (d Dir) PutImage(key string, c candidate.Candidate, disk string) error {
	if err := os.MkdirAll(d.path("images"), 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(d.path("images"))
	for _, entry := range entries {
		if _, old, err := d.readImage(entry.Name()); d.made(Image, entry) && (entry.Name() == key || err == nil && (old.Dir == c.Dir || orphan(old))) {
			if err := filelock.RemoveIdle(d.path("images", entry.Name())); err != nil && !errors.Is(err, filelock.ErrHeld) && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	dir := d.path("images", key)
	if made := os.Mkdir(dir, 0o700) == nil; !made {
		return nil
	}
	held, err := filelock.HoldDir(dir)
	if err != nil {
		return err
	}
	defer held.Close()
	record := image{Schema: imageSchema}
	if record.Candidate, err = json.Marshal(c); err != nil {
		return err
	}
	if record.CRC, err = record.sum(disk); err != nil {
		return err
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, "image.json"), data)
}

// orphan reports whether an image was built in a place that is gone, such as a CI job's folder.
func orphan(c candidate.Candidate) bool {
	_, err := os.Stat(filepath.Dir(c.Dir))
	return errors.Is(err, fs.ErrNotExist)
}

// GetImage returns the build that was remembered under the key, if disk is still the one that it wrote.
func (d Dir) GetImage(key, disk string) (candidate.Candidate, bool) {
	record, c, err := d.readImage(key)
	if err != nil {
		return c, false
	}
	if found, err := record.sum(disk); err != nil || found != record.CRC {
		return c, false
	}
	_ = os.Chtimes(d.path("images", key), time.Time{}, time.Now())
	return c, true
}

func (d Dir) readImage(key string) (record image, c candidate.Candidate, err error) {
	data, err := os.ReadFile(d.path("images", key, "image.json"))
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err == nil && record.Schema != imageSchema {
		err = errors.New("another release wrote this")
	}
	if err == nil {
		c, err = candidate.Parse(record.Candidate)
	}
	return record, c, err
}

// sum returns the CRC of the record's candidate and a disk.
func (i image) sum(disk string) (uint32, error) {
	file, err := os.Open(disk)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	crc := crc32.New(castagnoli)
	crc.Write(i.Candidate)
	_, err = io.CopyBuffer(crc, struct{ io.Reader }{file}, make([]byte, 256<<10))
	return crc.Sum32(), err
}
