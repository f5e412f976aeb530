package explain

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode"

	"golang.org/x/text/transform"
)

// decode returns a log's text as UTF-8, undoing gzip, UTF-16 and the journal's lists of bytes.
func decode(log io.Reader) (*census, error) {
	buffered := bufio.NewReaderSize(log, 64<<10)
	head, err := buffered.Peek(len(gzipMagic))
	switch log = buffered; {
	case errors.Is(err, io.EOF):
		// A terminal reports its end only once, so it must not be read again.
		log = bytes.NewReader(head)
	case err != nil:
		return nil, err
	case string(head) == gzipMagic:
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, badGzip(err)
		}
		log = gunzip{unzipped}
	}
	return &census{from: transform.NewReader(&guard{from: log}, transform.Chain(&joinedText{}, &journalBytes{}))}, nil
}

type gunzip struct{ *gzip.Reader }

func (g gunzip) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = badGzip(err)
	}
	return n, err
}

func badGzip(err error) error {
	return fmt.Errorf("its gzip stream is damaged, or is followed by something else: %w\nRun `(zcat FILE; cat OTHER) | hpcprobe explain`", err)
}

// census counts the decoded bytes as they pass, to tell a log with some noise from what is no log.
type census struct {
	from    io.Reader
	hasText bool
	// NULs count as neither, since a crash leaves a log with holes of any size.
	bytes, controls int64
}

// noise has a bit for each control character that no terminal's output has.
const noise uint32 = 0xffffffff &^ (1 | 1<<'\a' | 1<<'\b' | 1<<'\t' | 1<<'\n' | 1<<'\v' | 1<<'\f' | 1<<'\r' | 1<<'\x1b')

func (c *census) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	p = p[:n]
	c.hasText = c.hasText || bytes.ContainsFunc(p, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	if c.bytes += int64(n); !plain(p) {
		c.bytes -= int64(bytes.Count(p, []byte{0}))
		for _, b := range p {
			c.controls += int64(noise >> b & 1)
		}
	}
	return n, err
}

// doubt says why finding nothing would mean nothing.
func (c *census) doubt() error {
	switch {
	case !c.hasText:
		return errors.New("it holds no text\nCheck the file's name, or the command before the pipe. A job's errors may be in another file, or need 2>&1")
	// One byte in eleven of compressed data is noise, so this is input of which about half is such data.
	case c.controls >= 8 && c.controls*25 > c.bytes:
		return errors.New("it is mostly binary data, not text\nAsk `file FILE` what it is, and convert it. If the rest is only noise, run `strings FILE | hpcprobe explain`")
	}
	return nil
}
