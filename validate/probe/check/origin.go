package check

import (
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// origin is where a file's bytes come from.
type origin int

const (
	ownFile  origin = iota // no record has them
	unlocked               // a package of a base, of a provisioner, of pip or of conda
	locked
)

// origins knows files by digest and not by path, since packages divert, copy and link them.
type origins struct {
	// Their keys are digests in hex.
	md5, sha256 map[string]origin
	// err says why the package manager's records are missing.
	err error
}

func (o origins) add(digest string, from origin) {
	switch len(digest) {
	case 2 * md5.Size:
		o.md5[digest] = max(o.md5[digest], from)
	case 2 * sha256.Size:
		o.sha256[digest] = max(o.sha256[digest], from)
	}
}

var copyBuffers = sync.Pool{New: func() any { return new([128 << 10]byte) }}

func (o origins) of(content io.ReaderAt, size int64) (from origin, err error) {
	buffer := copyBuffers.Get().(*[128 << 10]byte)
	defer copyBuffers.Put(buffer)
	look := func(known map[string]origin, h hash.Hash) {
		if len(known) > 0 && from == ownFile && err == nil {
			_, err = io.CopyBuffer(h, io.NewSectionReader(content, 0, size), buffer[:])
			from = known[hex.EncodeToString(h.Sum(nil))]
		}
	}
	look(o.md5, md5.New())
	look(o.sha256, sha256.New())
	return from, err
}

// readOrigins gathers the records of dpkg or rpm, of the stack's archives, and those of pip and conda that are among files.
func (s *system) readOrigins(ctx context.Context, files []string) origins {
	o := origins{md5: map[string]origin{}, sha256: map[string]origin{}}
	inLock := map[string]bool{}
	for _, p := range s.manifest.Packages {
		inLock[p.Name] = inLock[p.Name] || p.Locked
	}
	ofPackage := func(digest, name string) {
		// Without a manifest there is no lock to tell one package from another.
		if inLock[name] || !s.promised {
			o.add(digest, locked)
		} else {
			o.add(digest, unlocked)
		}
	}
	if s.root.Exists("/var/lib/dpkg/status") {
		s.dpkgDigests(ofPackage)
	}
	if len(s.rpmDatabase()) > 0 {
		var list string
		list, o.err = s.queryRPM(ctx, `[%{FILEDIGESTS} %{=NAME}\n]`)
		for line := range strings.Lines(list) {
			digest, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			ofPackage(digest, name)
		}
	}
	for _, file := range files {
		switch dir, name := path.Split(file); {
		case dir == manifest.ArchivesFolder+"/":
			for digest := range strings.FieldsSeq(s.root.Value(file)) {
				o.add(digest, locked)
			}
		case name == "RECORD" && strings.HasSuffix(dir, ".dist-info/"):
			s.pipDigests(dir, o)
		case strings.HasSuffix(dir, "/conda-meta/") && path.Ext(name) == ".json", strings.HasSuffix(file, "/info/paths.json"):
			s.condaDigests(file, o)
		}
	}
	return o
}

func (s *system) dpkgDigests(add func(digest, name string)) {
	for _, list := range s.root.Glob("/var/lib/dpkg/info/*.md5sums") {
		name, _, _ := strings.Cut(strings.TrimSuffix(path.Base(list), ".md5sums"), ":")
		for line := range strings.Lines(s.root.Value(list)) {
			digest, _, _ := strings.Cut(line, " ")
			add(digest, name)
		}
	}
	// A configuration file's digest stands in the status file, after its path.
	name := ""
	for line := range strings.Lines(s.root.Value("/var/lib/dpkg/status")) {
		if rest, ok := strings.CutPrefix(line, "Package: "); ok {
			name = strings.TrimSpace(rest)
		} else if strings.HasPrefix(line, " /") {
			for word := range strings.FieldsSeq(line) {
				add(word, name)
			}
		}
	}
}

func (s *system) pipDigests(dir string, o origins) {
	// pip notes so a project that it has built from a folder or a repository, which is the site's own code.
	if source := s.root.Value(dir + "direct_url.json"); strings.Contains(source, `"vcs_info"`) ||
		strings.Contains(source, `"dir_info"`) && s.root.Value(dir+"INSTALLER") != "conda" {
		return
	}
	reader := csv.NewReader(strings.NewReader(s.root.Value(dir + "RECORD")))
	reader.FieldsPerRecord = 3
	rows, _ := reader.ReadAll()
	for _, row := range rows {
		if digest, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(row[1], "sha256=")); err == nil {
			o.add(hex.EncodeToString(digest), unlocked)
		}
	}
}

func (s *system) condaDigests(file string, o origins) {
	type entry struct {
		SHA256   string `json:"sha256"`
		InPrefix string `json:"sha256_in_prefix"`
	}
	var record struct {
		Paths     []entry
		Installed struct{ Paths []entry } `json:"paths_data"`
	}
	// A file that is no such record vouches for nothing.
	_ = json.Unmarshal([]byte(s.root.Value(file)), &record)
	for _, e := range slices.Concat(record.Paths, record.Installed.Paths) {
		o.add(e.SHA256, unlocked)
		o.add(e.InPrefix, unlocked)
	}
}
