package cache

import (
	"bytes"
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
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
)

const imageSchema = 1

// image is a finished image's image.json.
type image struct {
	Schema int `json:"schema"`
	// Candidate is as the builder left it, with no report.
	Candidate json.RawMessage `json:"candidate"`
	// CRC covers the disk and Candidate. The disk is a hard link, which changes when someone boots the candidate itself.
	CRC uint32 `json:"crc32c"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// PutImage remembers a finished disk in place of the last one for the same candidate folder.
// It does nothing if the disk is on another file system, where a copy would cost as much as it saves.
func (d Dir) PutImage(key string, c candidate.Candidate, disk string) error {
	if err := os.MkdirAll(d.path("images"), 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(d.path("images"))
	for _, entry := range entries {
		if _, old, err := d.readImage(entry.Name()); d.made(Image, entry) && (entry.Name() == key || err == nil && (old.Dir == c.Dir || orphan(old))) {
			if err := tempdir.RemoveIdle(d.path("images", entry.Name())); err != nil && !errors.Is(err, tempdir.ErrInUse) && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	dir := d.path("images", key)
	if made := os.Mkdir(dir, 0o700) == nil; !made {
		return nil
	}
	held, err := tempdir.Hold(dir)
	if err != nil {
		return err
	}
	defer held.Close()
	if linked := os.Link(disk, filepath.Join(dir, "disk")) == nil; !linked {
		return os.Remove(dir)
	}
	record := image{Schema: imageSchema}
	if record.Candidate, err = json.Marshal(c); err != nil {
		return err
	}
	if record.CRC, err = record.copy(io.Discard, disk); err != nil {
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

// GetImage puts a remembered disk at path, and reports whether there was a sound one.
// replaced is the disk that this one is going to replace.
func (d Dir) GetImage(key, path, replaced string) (candidate.Candidate, bool) {
	held, err := tempdir.Hold(d.path("images", key))
	if err != nil {
		return candidate.Candidate{}, false
	}
	defer held.Close()
	record, c, err := d.readImage(key)
	if err != nil {
		return c, false
	}
	kept := d.path("images", key, "disk")
	var found uint32
	// Two candidates never share a file, or using one would change the other.
	if sameFile(kept, replaced) && os.Link(kept, path) == nil {
		found, err = record.copy(io.Discard, path)
	} else {
		found, err = record.copyTo(path, kept)
	}
	if err != nil || found != record.CRC {
		_ = os.Remove(path)
		return c, false
	}
	_ = os.Chtimes(filepath.Dir(kept), time.Time{}, time.Now())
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

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

// copy returns the CRC of the record's candidate and a disk.
func (i image) copy(to io.Writer, disk string) (uint32, error) {
	file, err := os.Open(disk)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	crc := crc32.New(castagnoli)
	crc.Write(i.Candidate)
	_, err = io.CopyBuffer(io.MultiWriter(crc, to), struct{ io.Reader }{file}, make([]byte, 256<<10))
	return crc.Sum32(), err
}

func (i image) copyTo(path, disk string) (uint32, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return 0, err
	}
	to := &sparse{file: file}
	crc, err := i.copy(to, disk)
	return crc, errors.Join(err, file.Truncate(to.size), file.Close())
}

// sparse leaves holes for zeros, of which a raw disk mostly consists.
type sparse struct {
	file *os.File
	size int64
}

func (s *sparse) Write(p []byte) (n int, err error) {
	if n = len(p); bytes.Count(p, []byte{0}) != n {
		n, err = s.file.WriteAt(p, s.size)
	}
	s.size += int64(n)
	return n, err
}
