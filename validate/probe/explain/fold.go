package explain

import (
	"bytes"
	"slices"
)

// Folding keeps only letters (in lower case), digits and '+', and marks the first digit of each number. Logs and
// patterns are folded alike, so wrapping, padding, quoting, colours and binary junk cannot come between them.

const (
	maxRow     = 2048 // where a long line is cut into rows
	firstDigit = 0x80 // the mark, which tells 1.8 from 18
)

// The bits of a byte's class. The low byte is what it folds to.
const (
	kept   = 1 << 8
	rowEnd = 1 << 9
	markup = 1 << 10 // may start an escape sequence
)

var classes = func() (table [256]uint32) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz+") {
		table[c] = kept | uint32(c)
		table[bytes.ToUpper([]byte{c})[0]] = table[c]
	}
	for c := byte('0'); c <= '9'; c++ {
		table[c] = kept | firstDigit | uint32(c)
	}
	for _, c := range []byte("\x1b[#&\\") {
		table[c] = markup
	}
	table['\n'], table['\r'] = rowEnd, rowEnd
	return table
}()

// folder folds a text row by row.
type folder struct {
	text []byte
	last uint32 // the class of the byte before, so that a number can go on in the next row
}

// row folds the first row of raw, and returns how much of raw that was. A row ends at a line break, escaped or not,
// or after about maxRow bytes.
func (f *folder) row(raw []byte) (size int) {
	limit := min(len(raw), maxRow)
	f.text = slices.Grow(f.text, maxRow)
	for size < limit {
		if size += f.plain(raw[size:limit]); size == limit {
			break
		}
		if classes[raw[size]] == rowEnd {
			return size + 1
		}
		skip, endsRow := escape(raw[size:])
		if size += skip; endsRow {
			break
		}
		f.last = 0
	}
	return size
}

// plain folds up to the first line break or markup. Nearly every byte of a log passes here, so rather than branch
// it writes even a dropped byte, for the next to overwrite.
//
//go:noinline
func (f *folder) plain(raw []byte) (size int) {
	text, n, last := f.text[:cap(f.text)], len(f.text), f.last
	for ; size < len(raw); size++ {
		class := classes[raw[size]]
		if class >= rowEnd {
			break
		}
		text[n] = byte(class &^ (last & firstDigit))
		n += int(class / kept)
		last = class
	}
	f.text, f.last = text[:n], last
	return size
}

// fold folds a short text whole.
func fold(raw []byte) []byte {
	var f folder
	for len(raw) > 0 {
		raw = raw[f.row(raw):]
	}
	return slices.Clone(f.text)
}

// escape measures the colour code or the JSON, C, syslog or HTML escape that starts raw. The size is 1 for none.
func escape(raw []byte) (size int, endsRow bool) {
	if len(raw) < 2 {
		return 1, false
	}
	switch raw[0] {
	case '\x1b':
		if len(raw) > 2 && (raw[1] == '[' && (raw[2] == 'm' || raw[2] == 'K') || raw[1] == '(') {
			return 3, false
		}
	case '[':
		return max(1, colour(raw)), false
	case '#':
		if len(raw) >= 4 && raw[1] == '0' {
			switch string(raw[1:4]) {
			case "012", "015":
				return 4, true
			case "011", "033":
				return 4, false
			}
		}
	case '&':
		if end := bytes.IndexByte(raw[:min(len(raw), len("&quot;"))], ';'); end > 0 {
			return end + 1, false
		}
	case '\\':
		switch raw[1] {
		case 'n', 'r':
			return 2, true
		case 't', 'e':
			return 2, false
		case 'x', '0':
			return min(len(raw), len(`\x1b`)), false
		case 'u':
			return min(len(raw), len(`\u001b`)), false
		}
	}
	return 1, false
}

// colour measures a colour code such as "[1;31m". It asks for no ESC, because pasting often loses that.
func colour(raw []byte) int {
	for i := 1; i < min(len(raw), 40); i++ {
		switch c := raw[i]; {
		case c == 'm' || c == 'K':
			if i == 1 { // "[mlx5_0]" is no colour
				return 0
			}
			return i + 1
		case !isDigit(c) && c != ';':
			return 0
		}
	}
	return 0
}

// rankLabel measures the label that a launcher puts on every line: "3: ", "[rank3]:" or "[1,3]<stderr>:".
func rankLabel(raw []byte) int {
	head := raw[:min(len(raw), 24)]
	if len(head) > 0 && head[0] == '[' {
		end := bytes.IndexByte(head, ':')
		if end > 1 && (head[end-1] == ']' && isDigit(head[end-2]) || head[end-1] == '>') &&
			!bytes.ContainsAny(head[:end], " \r\n") {
			return end + 1
		}
		return 0
	}
	i := 0
	for i < len(head) && head[i] == ' ' {
		i++
	}
	start := i
	for i < len(head) && isDigit(head[i]) {
		i++
	}
	if i > start && bytes.HasPrefix(head[i:], []byte(": ")) {
		return i + 2
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' < 10 }
