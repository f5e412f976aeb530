package check

import (
	"cmp"
	"crypto/md5"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

const packagedFiles = "packaged-files"

// packagedFile is a file with the checksum that dpkg has recorded for it.
type packagedFile struct{ path, md5, owner string }

// working matches the files that do a package's work. The rest may be patched or left out on purpose.
var working = regexp.MustCompile(`^/(usr/)?(s?bin/|lib/firmware/|lib/udev/|lib[^ ]*\.so[.\d]*$)`)

// checkPackagedFiles covers what no recipe lists: libcuda opens a compiler of its own, and udev rules load
// the NIC's driver. It looks at every package built from the same source as a promised library.
func (s *system) checkPackagedFiles() []report.Check {
	const id = packagedFiles
	if !s.promised {
		return nil
	}
	files := s.filesBesideLibraries()
	if len(files) == 0 {
		return nil
	}
	findings := slices.Concat(each(files, func(f packagedFile) []report.Check {
		// Larger ones are toolkits, which would take seconds.
		const largest = 64 << 20
		info, err := s.root.Stat(f.path)
		if errors.Is(err, fs.ErrNotExist) {
			return one(failIf(s.pristine(), cause.FileMissing.Fail(id+f.path, "%s of package %s is missing", f.path, f.owner)))
		} else if err == nil && (info.Size() > largest || s.asInspected(f.path)) {
			return nil
		}
		if sum, err := s.digest(md5.New(), f.path); err != nil {
			return one(unknown(id+f.path, err))
		} else if sum != f.md5 {
			return one(failIf(s.pristine(), cause.FileChanged.Fail(id+f.path, "%s is not the file of package %s", f.path, f.owner)))
		}
		return nil
	})...)
	return orPass(findings, id, "%d programs, libraries, rules and firmware files beside the promised libraries are as packaged", len(files))
}

// stem is what a file has in common with its other names and versions: libcuda for libcuda.so.1.
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// about notes the files that a finding is about, where its ID does not name them.
func (s *system) about(id string, files ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subjects[id] = append(s.subjects[id], files...)
}

// withoutEchoes drops the word that a packaged file differs where another finding is about it and says what that breaks.
func (s *system) withoutEchoes(findings []report.Check) []report.Check {
	s.mu.Lock()
	defer s.mu.Unlock()
	explained := map[string]bool{}
	for _, c := range findings {
		if c.Status == report.Fail && c.Name() != packagedFiles {
			explained[stem(c.ID)] = true
			for _, file := range s.subjects[c.ID] {
				explained[stem(file)] = true
			}
		}
	}
	return slices.DeleteFunc(findings, func(c report.Check) bool {
		return c.Name() == packagedFiles && c.Status != report.Pass && explained[stem(c.ID)]
	})
}

func (s *system) filesBesideLibraries() []packagedFile {
	loader, err := s.loader()
	if err != nil {
		return nil
	}
	var marks []string
	for _, want := range s.expect.Libraries {
		if lib, ok := loader.Find(want.Name); ok {
			// A package may still name /lib, which leads to /usr/lib.
			marks = append(marks, strings.TrimPrefix(lib.Real, "/usr")[1:]+"\n")
		}
	}
	lists, _ := s.root.Texts(s.root.Glob("/var/lib/dpkg/info/*.md5sums")...)
	owner := func(list string) string {
		name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(list), ".md5sums"), ":")
		return name
	}
	source := func(list string) string { return cmp.Or(s.packages().sources[owner(list)], owner(list)) }
	wanted := map[string]bool{}
	for _, list := range lists {
		if strings.Contains(list.Content, ".so") && slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(list.Content, mark) }) {
			wanted[source(list.Path)] = true
		}
	}
	diverted := strings.Fields(s.root.Value("/var/lib/dpkg/diversions"))
	var files []packagedFile
	for _, list := range lists {
		if !wanted[source(list.Path)] {
			continue
		}
		for _, line := range list.Lines() {
			if sum, file, _ := strings.Cut(line, "  "); working.MatchString("/"+file) && !slices.Contains(diverted, "/"+file) {
				files = append(files, packagedFile{"/" + file, sum, owner(list.Path)})
			}
		}
	}
	return files
}
