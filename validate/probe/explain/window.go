package explain

import (
	"bytes"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode"
)

// window is the part of a log that is in memory.
type window struct {
	folder
	raw  []byte
	rows []row // those that have any text
	stop int   // in text; matches that start from here on belong to the next window
}

// row ties folded text to its place in the log.
type row struct {
	start, end int // in raw, without the rank label
	at         int // in text
	line       int
}

// load folds raw, which starts on the given line.
func (w *window) load(raw []byte, line int) {
	w.raw, w.folder, w.rows = raw, folder{text: w.text[:0]}, w.rows[:0]
	for start := 0; start < len(raw); {
		if start == 0 || raw[start-1] == '\n' {
			start += rankLabel(raw[start:])
		}
		at := len(w.text)
		end := start + w.row(raw[start:])
		if len(w.text) > at {
			w.rows = append(w.rows, row{start, end, at, line})
		}
		if raw[end-1] == '\n' {
			line++
		}
		start = end
	}
	w.text, w.stop = slices.Grow(w.text, keySize), len(w.text)
}

// carry leaves the last rows to the next window, and returns them.
func (w *window) carry() []byte {
	cut := len(w.raw) - overlap
	first := sort.Search(len(w.rows), func(i int) bool { return w.rows[i].start >= cut })
	if first < len(w.rows) {
		cut, w.stop = w.rows[first].start, w.rows[first].at
	} else if first > 0 {
		cut = max(cut, w.rows[first-1].end)
	}
	return w.raw[cut:]
}

// rowOf returns the index of the row that holds a position in the text.
func (w *window) rowOf(at int) int {
	return sort.Search(len(w.rows), func(i int) bool { return w.rows[i].at > at }) - 1
}

// splitsNumber reports whether a position is inside a number, so that 81 is not found in 810. A row's start is not.
func (w *window) splitsNumber(at int) bool {
	return at < len(w.text) && isDigit(w.text[at]) && w.rows[w.rowOf(at)].at != at
}

// A new message is told from the rest of a wrapped one by a time stamp or a log level.
var (
	stamp  = regexp.MustCompile(`^(?: ?\d+ \d{6}| ?20\d\d \d\d \d\d|[a-z]{3,6} \d+ \d\d \d\d \d\d)`)
	levels = bytes.Fields([]byte("ncclinfo ncclwarn ucxerror ucxwarn ucxdiag ucxdebug warndevice modprobe"))
)

// oneMessage reports whether the text between two positions is one message, however it was wrapped.
func (w *window) oneMessage(from, to int) bool {
	next := w.rowOf(from) + 1
	if next == len(w.rows) || w.rows[next].at >= to {
		return true
	}
	rest := w.text[w.rows[next].at:to]
	// A level that ends the match is the message's own, if its first row has none.
	if !hasLevel(w.text[w.rows[next-1].at:w.rows[next].at]) {
		rest = rest[:len(rest)-1]
	}
	if hasLevel(rest) {
		return false
	}
	for _, r := range w.rows[next : w.rowOf(to-1)+1] {
		if stamp.Match(spaced(w.text[r.at:min(to, r.at+20)])) {
			return false
		}
	}
	return true
}

func hasLevel(text []byte) bool {
	return slices.ContainsFunc(levels, func(level []byte) bool { return bytes.Contains(text, level) })
}

// spaced makes folded text readable, with a space before each number.
func spaced(text []byte) []byte {
	out := make([]byte, 0, 2*len(text))
	for _, c := range text {
		if c&firstDigit != 0 {
			out = append(out, ' ')
		}
		out = append(out, c&^firstDigit)
	}
	return out
}

// maxQuote is about how many bytes of a message are quoted.
const maxQuote = 300

var colourCode = regexp.MustCompile(`\x1b[\[(][0-9;]*[A-Za-z]|(?:\\u001[bB]|\\x1[bB]|[\\#]033|\^\[)?\[[0-9;]+m`)

// quote returns the message between two positions, made safe to print on one line.
func (w *window) quote(from, to int) string {
	first, last := w.rows[w.rowOf(from)], w.rows[w.rowOf(to-1)]
	raw := w.raw[first.start:last.end]
	var before, after string
	if len(raw) > maxQuote {
		lead := sort.Search(first.end-first.start, func(n int) bool { return first.at+len(fold(raw[:n])) > from })
		if lead > maxQuote/3 {
			raw, before = raw[lead-maxQuote/3:], "..."
		}
	}
	if len(raw) > maxQuote {
		raw, after = raw[:maxQuote], "..."
	}
	text := strings.ToValidUTF8(string(colourCode.ReplaceAll(raw, nil)), " ")
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return before + strings.TrimSuffix(strings.Join(words, " "), `\n`) + after
}

// plain returns a row without its colours.
func (w *window) plain(row int) string {
	return string(colourCode.ReplaceAll(w.raw[w.rows[row].start:w.rows[row].end], nil))
}

// labelled is plain, with the label that a launcher has put before the row.
func (w *window) labelled(row int) string {
	start := w.rows[row].start
	line := bytes.LastIndexByte(w.raw[:start], '\n') + 1
	if line+rankLabel(w.raw[line:]) != start {
		line = start
	}
	return string(w.raw[line:start]) + w.plain(row)
}
