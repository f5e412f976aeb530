package check

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

func (s *system) checkFiles() []report.Check {
	if len(s.expect.Files) == 0 {
		return nil
	}
	findings := slices.Concat(each(s.expect.Files, s.checkFile)...)
	note := ""
	if spared := slices.DeleteFunc(slices.Clone(s.expect.Files), func(f manifest.File) bool { return !s.asInspected(f.Path) }); len(spared) > 0 {
		note = fmt.Sprintf("; %d large ones are untouched since the inspection compared their digests", len(spared))
	}
	return orPass(findings, report.CheckFiles, "%d promised files are there and whole%s", len(s.expect.Files), note)
}

func (s *system) checkFile(want manifest.File) []report.Check {
	id := report.CheckFiles + want.Path
	info, err := s.root.Stat(want.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return one(cause.FileMissing.Or(want.Cause).Fail(id, "%s of recipe %s is missing", want.Path, want.Recipe))
	case err != nil:
		return one(unknown(id, err))
	case usersNeed(want.Path) != 0 && s.closedToUsers(want.Path, usersNeed(want.Path)) != "":
		return one(cause.FileClosedToUsers.Fail(id, "only some users can use it: %s", s.closedToUsers(want.Path, usersNeed(want.Path))))
	case want.SHA256 == "":
		return nil
	case !info.Mode().IsRegular():
		return one(cause.FileChanged.Or(want.Cause).Fail(id, "%s of recipe %s is no longer a regular file", want.Path, want.Recipe))
	case want.Size != 0 && info.Size() != want.Size:
		return one(cause.FileChanged.Or(want.Cause).Fail(id, "%s of recipe %s has %d bytes, not %d", want.Path, want.Recipe, info.Size(), want.Size))
	case s.asInspected(want.Path):
		return nil
	}
	sum, err := s.digest(sha256.New(), want.Path)
	if err != nil {
		return one(unknown(id, err))
	}
	if sum != want.SHA256 {
		return one(cause.FileChanged.Or(want.Cause).Fail(id, "%s of recipe %s has sha256 %s, not %s", want.Path, want.Recipe, sum, want.SHA256))
	}
	return nil
}

func (s *system) digest(h hash.Hash, name string) (string, error) {
	f, err := s.root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	_, err = io.Copy(h, f)
	return hex.EncodeToString(h.Sum(nil)), err
}
