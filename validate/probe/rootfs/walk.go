package rootfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Files lists the regular files below a folder, in order, and goes on past what cannot be read. It follows no link below
// the folder, and leaves out the folders whose paths on the host are in skip. A missing folder is empty.
func (r Root) Files(dir string, skip map[string]bool) (files []string, unread error) {
	dir, err := r.Resolve(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	top, absErr := filepath.Abs(string(r))
	top, linkErr := filepath.EvalSymlinks(top)
	if err := cmp.Or(err, absErr, linkErr); err != nil {
		return nil, err
	}
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := os.ReadDir(r.host(dir))
		unread = cmp.Or(unread, pathError(dir, err))
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case entry.Type().IsRegular():
				files = append(files, name)
			case entry.IsDir() && !skip[path.Join(top, name)]:
				walk(name)
			}
		}
	}
	walk(dir)
	return files, unread
}

// OpenListed opens a file that Files has listed, whose path has no link to resolve.
func (r Root) OpenListed(name string) (*os.File, fs.FileInfo, error) {
	// os.Open would try to add each file to the poller, which doubles its cost.
	fd, err := unix.Open(r.host(name), unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, nil, pathError(name, err)
	}
	f := os.NewFile(uintptr(fd), name)
	info, err := f.Stat()
	if err != nil {
		f.Close()
	}
	return f, info, pathError(name, err)
}
