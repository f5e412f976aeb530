package explain

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	windowSize = 256 << 10
	overlap    = 4 * maxRow // carried into the next window, so that no message is cut in two
	maxLines   = 20         // kept for each rule
)

// sighting is where a rule's patterns matched.
type sighting struct {
	lines []int  // ascending
	text  string // of the first match
}

// scan reads a log and returns a sighting for each rule. One window is searched while the next is read and folded.
func (b *book) scan(log io.Reader) ([]sighting, error) {
	seen := make([]sighting, len(b.Rules))
	// A send returns only once the window before has been searched, so two windows are enough.
	loaded := make(chan *window)
	var err error
	go func() {
		defer close(loaded)
		err = readWindows(log, loaded)
	}()
	for w := range loaded {
		b.search(w, seen)
	}
	return seen, err
}

func readWindows(log io.Reader, loaded chan<- *window) error {
	w, spare := &window{}, &window{}
	var carried []byte
	for line := 1; ; w, spare = spare, w {
		raw, err := fill(append(slices.Grow(w.raw[:0], windowSize), carried...), log)
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		w.load(raw, line)
		if last {
			loaded <- w
			return nil
		}
		carried = w.carry()
		line += bytes.Count(raw[:len(raw)-len(carried)], []byte{'\n'})
		loaded <- w
	}
}

// fill reads until raw fills a window. Unlike io.ReadFull, it tells a log's end from a truncated gzip stream.
func fill(raw []byte, log io.Reader) ([]byte, error) {
	for len(raw) < windowSize {
		n, err := log.Read(raw[len(raw):windowSize])
		raw = raw[:len(raw)+n]
		if err != nil {
			return raw, err
		}
	}
	return raw, nil
}

// search records the matches in a window.
func (b *book) search(w *window, seen []sighting) {
	var start int
	record := func(e ending, end int) {
		s := &seen[e.rule]
		if len(s.lines) == maxLines {
			return
		}
		line := w.rows[w.rowOf(start)].line
		if slices.Contains(s.lines, line) || e.hasGap && !w.oneMessage(start, end) {
			return
		}
		if len(s.lines) == 0 {
			s.text = w.quote(start, end)
		}
		s.lines = append(s.lines, line)
	}
	for start = b.index.next(w.text, 0, w.stop); start < w.stop; start = b.index.next(w.text, start+1, w.stop) {
		b.index.root.walk(w, start, record)
	}
}
