package candidate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/atomicfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// Old is what a sweep has found: a candidate's folder, or something that a failed or killed build left beside one.
type Old struct {
	Dir     string    `json:"dir"`
	Changed time.Time `json:"changed"`
	// Kept is the reason why it stays. Without one, Remove removes it.
	Kept string `json:"kept,omitempty"`

	// of is the candidate's folder that it belongs to, and dated the file that gave Changed.
	of, dated string
}

// Survey lists what builds have left directly in a folder, and keeps what has changed since a time.
func Survey(folder string, since time.Time) (found []Old, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	add := func(path, of, dated string, keep func(Old) string) {
		if info, err := os.Stat(dated); err == nil {
			old := Old{Dir: path, Changed: info.ModTime().UTC(), of: of, dated: dated}
			old.Kept = keep(old)
			found = append(found, old)
		}
	}
	recent := func(old Old) string {
		if old.Changed.After(since) {
			return "it is recent"
		}
		return old.inUse()
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			add(path, path, filepath.Join(path, FileName), func(old Old) string { return cmp.Or(whyKept(path), recent(old)) })
		}
		// Only a build's lock shows that the files with that name are ours.
		if name, hidden := strings.CutPrefix(entry.Name(), "."); hidden && strings.HasSuffix(name, ".lock") {
			dir := filepath.Join(folder, strings.TrimSuffix(name, ".lock"))
			for _, path := range replaceable(dir).Leftovers() {
				add(path, dir, path, recent)
			}
			for _, path := range []string{dir + LogSuffix, dir + FailureSuffix} {
				add(path, dir, path, recent)
			}
		}
	}
	return found, nil
}

func whyKept(dir string) string {
	c, err := Load(dir)
	if err != nil {
		return "this release cannot read it"
	}
	if c.awaitsApproval() {
		return "it holds the evidence for a gallery version that awaits approval"
	}
	if strays, _ := atomicfile.Strays(dir, ours(dir)); len(strays) > 0 {
		return fmt.Sprintf("it holds %q, which no build wrote", strays[0])
	}
	return ""
}

func (c Candidate) awaitsApproval() bool {
	return c.Azure != nil && !c.Azure.Published && c.Barred() == nil &&
		slices.ContainsFunc(c.Reports, func(r report.Report) bool {
			return strings.HasPrefix(r.Subject.Target, AzureTarget) && r.Verdict == report.Passed
		})
}

func (o Old) inUse() string {
	if _, release, err := o.take(); err == nil {
		release()
		return ""
	}
	return "it is in use"
}

// take keeps builds, validations and publishers off the candidate's folder.
func (o Old) take() (f *Folder, release func(), err error) {
	if f, err = claim(o.of); err != nil {
		return nil, nil, err
	}
	switch unlock, err := filelock.TryDir(o.of); {
	case errors.Is(err, fs.ErrNotExist):
		return f, f.release, nil
	case err != nil:
		f.release()
		return nil, nil, err
	default:
		return f, func() { unlock(); f.release() }, nil
	}
}

// Remove deletes it, unless it is to be kept or has come into use since the survey.
func (o Old) Remove() error {
	if o.Kept != "" {
		return nil
	}
	f, release, err := o.take()
	if err != nil {
		return fmt.Errorf("%s is left, since it is in use: %w", o.Dir, err)
	}
	defer release()
	switch info, err := os.Stat(o.dated); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil || !info.ModTime().Equal(o.Changed) || o.Dir == o.of && whyKept(o.Dir) != "":
		return fmt.Errorf("%s is left, since it has changed meanwhile", o.Dir)
	case !info.IsDir() && o.Dir != o.of:
		return os.Remove(o.Dir)
	}
	if err := f.dir.Recover(); err != nil || o.Dir != o.of {
		return err
	}
	return f.dir.Remove()
}
