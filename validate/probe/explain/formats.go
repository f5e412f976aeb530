package explain

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// format hides a log's text. Scanning it would wrongly report a clean log.
type format struct {
	magic, name string
	// command prints the text, where there is any.
	command string
	// leading magic counts only at the start, since a log may well quote it.
	leading bool
}

const gzipMagic = "\x1f\x8b\x08"

var formats = []format{
	{magic: gzipMagic, name: "gzip-compressed", command: "zcat -f"},
	{magic: "\xfd7zXZ\x00", name: "xz-compressed", command: "xzcat -f"},
	{magic: "\x28\xb5\x2f\xfd", name: "zstd-compressed", command: "zstdcat -f"},
	{magic: "1AY&SY", name: "bzip2-compressed", command: "bzcat -f"},
	{magic: "\x04\x22\x4d\x18", name: "lz4-compressed", command: "lz4cat -f"},
	{magic: "PK\x03\x04", name: "a zip archive", command: "unzip -p"},
	{magic: "7z\xbc\xaf\x27\x1c", name: "a 7-Zip archive", command: "7z x -so"},
	{magic: "LPKSHHRH", name: "a binary journal", command: "journalctl --file"},
	{magic: "\x89PNG\r\n\x1a\n", name: "a picture"},
	{magic: "\xff\xd8\xff\xe0", name: "a picture"},
	{magic: "\xff\xd8\xff\xe1", name: "a picture"},
	{magic: "\xff\xd8\xff\xdb", name: "a picture"},
	{magic: "%PDF-", name: "a PDF document", command: "pdftotext FILE -", leading: true},
	{magic: "\x7fELF", name: "a program or a core dump", leading: true},
}

const longestMagic = 8

// refusal names a format that was found so many bytes into the input.
func (f format) refusal(at int64, inTar bool) error {
	command := f.command
	if !strings.Contains(command, "FILE") {
		command += " FILE"
	}
	// bzip2's magic follows four bytes that vary.
	alone := at <= 4
	switch {
	case f.command == "" && alone:
		return fmt.Errorf("it is %s, not text\nGive the log itself, or paste its text", f.name)
	case alone:
		return fmt.Errorf("it is %s, not text\nRun `%s | hpcprobe explain`", f.name, command)
	case inTar && strings.HasSuffix(f.command, "cat -f"):
		return fmt.Errorf("it is a tar archive with a file that is %s\nRun `tar -xf FILE --to-command '%s' | hpcprobe explain`", f.name, f.command)
	}
	next := "Leave that part out"
	if f.command != "" {
		next = "Pass that part through `" + command + "` first"
	}
	return fmt.Errorf("at byte %d it is %s, not text\n%s. If it is only noise, run `strings FILE | hpcprobe explain`", at+1, f.name, next)
}

// guard passes bytes on, and fails at a format anywhere in them: logs are joined with cat, and packed with tar.
type guard struct {
	from io.Reader
	// seen is the latest read, after the end of the one before. It starts so many bytes into the input.
	seen  []byte
	start int64
	inTar bool
	err   error
}

// Read fills p, so that what is found does not depend on how the input arrives.
func (g *guard) Read(p []byte) (n int, err error) {
	// A terminal reports its end only once, so it must not be read again.
	for n < len(p) && g.err == nil {
		var more int
		more, g.err = g.from.Read(p[n:])
		n += more
	}
	first, gone := g.seen == nil, max(0, len(g.seen)-longestMagic)
	g.seen, g.start = append(append(g.seen[:0], g.seen[gone:]...), p[:n]...), g.start+int64(gone)
	if first {
		const tarMagicAt = 257
		g.inTar = bytes.HasPrefix(g.seen[min(n, tarMagicAt):], []byte("ustar"))
	} else if plain(g.seen) {
		return n, g.err
	}
	// The earliest counts, since an archive may hold any of the others.
	earliest := len(g.seen)
	for _, f := range formats {
		if at := bytes.Index(g.seen, []byte(f.magic)); at >= 0 && at < earliest && (!f.leading || first && at == 0) {
			earliest, err = at, f.refusal(g.start+int64(at), g.inTar)
		}
	}
	if err != nil {
		g.err = err
		return 0, err
	}
	return n, g.err
}

// plain is the quick test that nearly all of a log passes.
func plain(text []byte) bool { return bytes.IndexByte(text, 0) < 0 && utf8.Valid(text) }
