// Package textfile reads the files that people type.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the most text that a file may hold.
const MaxSize = 4 << 20

// Read gives a file as UTF-8 with plain newlines, however an editor saved it. name is the file's, for messages.
func Read(name string, from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(decoding(from), MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > MaxSize:
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	return plain(name, data)
}

// Decode is Read with no limit, for a file that a program wrote and an editor or a shell may have saved again.
func Decode(name string, data []byte) ([]byte, error) {
	data, err := io.ReadAll(decoding(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	return plain(name, data)
}

func decoding(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

func plain(name string, data []byte) ([]byte, error) {
	switch {
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return nil, fmt.Errorf("%s is not text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8", name)
	case !bytes.Contains(data, []byte("\n")):
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), nil
}
