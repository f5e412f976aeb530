package candidate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// DefaultDir is where a build of this name leaves its candidate.
func DefaultDir(name string) string { return filepath.Join("output", "candidates", name) }

// Claim keeps builders and sweeps off a candidate's folder.
func Claim(dir string) (release func(), err error) {
	release, err = filelock.Try(filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".lock"))
	if errors.Is(err, filelock.ErrHeld) {
		err = fmt.Errorf("another build is writing %s", dir)
	}
	return release, err
}

// CheckDir fails if a candidate may not replace what the folder holds.
func CheckDir(dir string, force bool) error {
	if entries, err := os.ReadDir(dir); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if _, err := os.Stat(filepath.Join(dir, FileName)); err != nil {
		return fmt.Errorf("%s is there and holds no candidate, so not even -force replaces it\nChoose another folder.", dir)
	}
	if !force {
		return fmt.Errorf("%s already holds a candidate\nUse -force to replace it, or give each build a folder of its own.", dir)
	}
	return nil
}

// Latest returns the candidate as its folder has it now, with the reports that others have added meanwhile.
func (c Candidate) Latest() (Candidate, error) {
	latest, err := Load(c.Path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return c, nil
	case err != nil:
		return c, err
	case latest.BuildID != c.BuildID:
		return c, fmt.Errorf("%s now holds build %s, not %s\nGive each build a folder of its own.", c.Dir, latest.BuildID, c.BuildID)
	}
	return latest, nil
}

// Update changes the stored candidate, in turn with other processes.
func (c Candidate) Update(ctx context.Context, change func(*Candidate)) (Candidate, error) {
	unlock, err := filelock.Acquire(ctx, filepath.Join(c.Dir, ".reports.lock"), nil)
	if err != nil {
		return c, err
	}
	defer unlock()
	if c, err = c.Latest(); err != nil {
		return c, err
	}
	change(&c)
	return c, c.Save()
}
