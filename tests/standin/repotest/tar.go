package repotest

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// RawTar packs entries in the given order, whatever their names: "NAME=CONTENT", "NAME/", "NAME -> TARGET" for a
// symbolic link, "NAME => TARGET" for a hard link and "NAME!" for a device. All are setuid and open to everybody.
func RawTar(entries ...string) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := &tar.Header{Name: name, Mode: 0o4777, Uid: 1000, Size: int64(len(content))}
		for mark, kind := range map[string]byte{" -> ": tar.TypeSymlink, " => ": tar.TypeLink, "!": tar.TypeChar} {
			if name, target, found := strings.Cut(entry, mark); found {
				header, content = &tar.Header{Name: name, Linkname: target, Typeflag: kind}, ""
			}
		}
		// An entry that tar cannot hold is left out.
		if archive.WriteHeader(header) == nil {
			_, _ = archive.Write([]byte(content))
		}
	}
	_ = archive.Close()
	return out.Bytes()
}

// Contained lists a tar stream in the notation of RawTar. It fails the test if unpacking the stream
// could write outside its folder, or leave a device or a file with special rights.
func Contained(t testing.TB, stream []byte) (entries []string) {
	t.Helper()
	links := map[string]bool{}
	check := func(name string) {
		ok := filepath.IsLocal(name)
		for above := path.Dir(path.Clean(name)); ok && above != "."; above = path.Dir(above) {
			ok = !links[above]
		}
		if !ok {
			t.Fatalf("%q leads out of the folder, after %q", name, entries)
		}
	}
	for archive := tar.NewReader(bytes.NewReader(stream)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return entries
		}
		if err != nil || header.Mode&^0o755 != 0 || header.Uid != 0 {
			t.Fatalf("%+v, %v", header, err)
		}
		check(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			content, _ := io.ReadAll(archive)
			entries = append(entries, header.Name+"="+string(content))
		case tar.TypeDir:
			entries = append(entries, header.Name+"/")
		case tar.TypeSymlink:
			links[path.Clean(header.Name)] = true
			entries = append(entries, header.Name+" -> "+header.Linkname)
		case tar.TypeLink:
			if check(header.Linkname); links[path.Clean(header.Linkname)] {
				t.Fatalf("%q is a second name of a symbolic link", header.Name)
			}
			entries = append(entries, header.Name+" => "+header.Linkname)
		default:
			t.Fatalf("%q is no plain file", header.Name)
		}
	}
}
