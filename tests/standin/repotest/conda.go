package repotest

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// Conda makes or replaces a channel, and returns its address. A Version has the form "1.20.1-BUILD".
func (s *Server) Conda(folder string, packages ...Package) string {
	s.t.Helper()
	index := map[string]any{}
	for _, p := range packages {
		var paths []map[string]string
		for name := range maps.Keys(p.Files) {
			paths = append(paths, map[string]string{"_path": name[1:]})
		}
		list, err := json.Marshal(map[string]any{"paths": paths})
		s.must(err)
		archive := CondaArchive(list, Tar(p.Files))
		file := fmt.Sprintf("%s-%s.conda", p.Name, p.Version)
		version, build, _ := strings.Cut(p.Version, "-")
		index[file] = map[string]any{
			"name": p.Name, "version": version, "build": build, "depends": p.Depends,
			"size": len(archive), "sha256": s.Put(path.Join(folder, "linux-64", file), archive),
		}
	}
	data, err := json.Marshal(map[string]any{"info": map[string]string{"subdir": "linux-64"}, "packages.conda": index})
	s.must(err)
	s.Put(path.Join(folder, "linux-64/repodata.json.zst"), compress(data))
	return s.URL + "/" + folder
}

// CondaArchive packs a .conda file from its info/paths.json and a tar archive of its files.
func CondaArchive(paths, files []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	// Writing to memory cannot fail.
	add := func(name string, content []byte) {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = part.Write(compress(content))
	}
	add("info-test.tar.zst", Tar(map[string]string{"/info/paths.json": string(paths)}))
	add("pkg-test.tar.zst", files)
	_ = archive.Close()
	return out.Bytes()
}

var encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))

func compress(data []byte) []byte { return encoder.EncodeAll(data, nil) }
