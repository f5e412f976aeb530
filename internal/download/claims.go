package download

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
)

// claims marks files as in use, also those that have yet to arrive. Each has one byte in the lock of a single file,
// so that a thousand cost one descriptor, and the kernel forgets them when the process dies.
type claims struct {
	mutex sync.Mutex
	file  *os.File
}

const claimsFile = "in-use.lock"

// Open returns a store whose files nobody removes from their first use until Close, or the end of the process.
func Open(dir string) Store { return Store{dir, &claims{}} }

// Close gives up the files.
func (s Store) Close() {
	if s.claims == nil {
		return
	}
	s.claims.mutex.Lock()
	defer s.claims.mutex.Unlock()
	// A file that was never opened only gives an error.
	_ = s.claims.file.Close()
	s.claims.file = nil
}

// Use claims a file, and notes the time of its last use. A store that cannot be written still serves.
func (s Store) Use(digest string) {
	if s.claims != nil {
		s.claims.mutex.Lock()
		defer s.claims.mutex.Unlock()
		if s.claims.file == nil && os.MkdirAll(s.Dir, 0o755) == nil {
			s.claims.file, _ = os.OpenFile(filepath.Join(s.Dir, claimsFile), os.O_RDONLY|os.O_CREATE, 0o666)
		}
		if s.claims.file != nil {
			_ = lockByte(s.claims.file, digest, waitForLock, unix.F_RDLCK)
		}
	}
	_ = os.Chtimes(filepath.Join(s.Dir, digest), time.Time{}, time.Now())
}

func lockByte(file *os.File, digest string, command int, kind int16) error {
	offset, err := strconv.ParseInt(digest[:min(len(digest), 15)], 16, 64)
	if err != nil {
		return err
	}
	return unix.FcntlFlock(file.Fd(), command, &unix.Flock_t{Type: kind, Start: offset, Len: 1})
}

// Remove removes a file, unless a process has claimed it.
func (s Store) Remove(digest string) error {
	return s.unclaimed(digest, os.Remove)
}

func (s Store) unclaimed(digest string, remove func(path string) error) error {
	file, err := os.OpenFile(filepath.Join(s.Dir, claimsFile), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	switch err := lockByte(file, digest, tryLock, unix.F_WRLCK); {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
		return filelock.ErrHeld
	case err != nil:
		return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return remove(filepath.Join(s.Dir, digest))
}

var (
	companion = regexp.MustCompile(`^([0-9a-f]{64})\.(part|lock)$`)
	// The first release took a file with no checksum into such a folder, and held no lock on it.
	unlockedPart = regexp.MustCompile(`^new-[0-9]+\.part$`)
)

// Sweep removes what downloads that broke off have left, and returns the paths of their data.
func (s Store) Sweep() (removed []string) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		path := filepath.Join(s.Dir, entry.Name())
		if m := companion.FindStringSubmatch(entry.Name()); m != nil && entry.Type().IsRegular() {
			// What stays is in use, or is tried again the next time.
			_ = s.unclaimed(m[1], func(whole string) error {
				release, err := filelock.Try(whole + ".lock")
				if err != nil {
					return err
				}
				defer release()
				if os.Remove(whole+".part") == nil {
					removed = append(removed, whole+".part")
				}
				return os.Remove(whole + ".lock")
			})
		} else if unlockedPart.MatchString(entry.Name()) && entry.IsDir() && stalled(filepath.Join(path, "file")) {
			if _ = os.Remove(filepath.Join(path, "file")); os.Remove(path) == nil {
				removed = append(removed, path)
			}
		}
	}
	return append(removed, tempdir.Sweep(s.Dir)...)
}

// stalled reports whether a live download would have given up on the file by now.
func stalled(file string) bool {
	info, err := os.Stat(file)
	if err != nil {
		info, err = os.Stat(filepath.Dir(file))
	}
	return err == nil && time.Since(info.ModTime()) > 2*attempts*stallLimit
}
