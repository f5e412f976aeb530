package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ChangedSince names something that has changed since then, or may have: the file, what it links to, or anything below it
// outside the folders that skip picks. It is empty if nothing has.
func (r Root) ChangedSince(since time.Time, name string, skip func(dir string) bool) string {
	// A folder changes when an entry comes or goes, so an unchanged one shows that what it lacks was never there.
	// Every boot starts with an empty /run, and adds to the other two.
	neverThere := strings.HasPrefix(name, "/run/")
	for dir := path.Dir(name); dir != "/" && dir != "/etc" && dir != "/run"; dir = path.Dir(dir) {
		changed, err := r.ChangeTime(dir)
		if err == nil && changed.After(since) {
			return dir
		}
		neverThere = neverThere || err == nil
	}
	if dir, err := r.reach(path.Dir(name)); err == nil && (r.Exists(name) || r.Link(name) != "") {
		return r.changedBelow(since, name, path.Join(dir, path.Base(name)), skip)
	} else if neverThere {
		return ""
	}
	return name
}

func (r Root) changedBelow(since time.Time, name, host string, skip func(string) bool) string {
	var stat unix.Stat_t
	if err := unix.Lstat(host, &stat); err != nil || time.Unix(stat.Ctim.Unix()).After(since) {
		return name
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFLNK:
		changed, err := r.ChangeTime(name)
		if errors.Is(err, fs.ErrNotExist) {
			target := r.Link(name)
			if dir, _ := r.Resolve(path.Dir(name)); !path.IsAbs(target) {
				target = path.Join(dir, target)
			}
			return r.ChangedSince(since, target, skip)
		} else if err == nil && changed.After(since) {
			return name
		}
	case unix.S_IFDIR:
		if skip(name) {
			return ""
		}
		entries, err := os.ReadDir(host)
		if err != nil {
			return name
		}
		for _, entry := range entries {
			if changed := r.changedBelow(since, name+"/"+entry.Name(), host+"/"+entry.Name(), skip); changed != "" {
				return changed
			}
		}
	}
	return ""
}
