package explain

import (
	"bytes"

	"golang.org/x/text/transform"
)

// journalBytes spells out "MESSAGE":[79,75], which is how `journalctl -o json` gives a message that has colours
// or is no UTF-8. Every line keeps its number.
type journalBytes struct {
	transform.NopResetter
	// named means that the field's name has passed, and quoted that its closing quote has too.
	named, quoted bool
	// depth counts the lists that are open.
	depth int
	// number is what the digits so far give, and newlines counts those within the list, which come after it.
	number, newlines int
}

const messageField = "MESSAGE"

func (j *journalBytes) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		if len(dst)-nDst < len(messageField) {
			return nDst, nSrc, transform.ErrShortDst
		}
		switch c := src[nSrc]; {
		case j.depth > 0:
			wrote, read := j.inList(dst[nDst:], c)
			nDst, nSrc = nDst+wrote, nSrc+read
		case j.newlines > 0:
			dst[nDst] = '\n'
			nDst, j.newlines = nDst+1, j.newlines-1
		case j.named:
			if j.named = c == '"' || c == '\\' || c == ':' || c == ' '; j.named {
				dst[nDst], j.quoted = c, j.quoted || c == '"'
				nDst, nSrc = nDst+1, nSrc+1
			} else if c == '[' && j.quoted {
				j.depth, nSrc = 1, nSrc+1
			}
		default:
			rest := src[nSrc:min(len(src), nSrc+len(dst)-nDst)]
			if at := bytes.Index(rest, []byte(messageField)); at >= 0 {
				rest, j.named, j.quoted = rest[:at+len(messageField)], true, false
			} else if !atEOF || nSrc+len(rest) < len(src) {
				// The end may be the start of the name.
				if rest = rest[:max(0, len(rest)-len(messageField)+1)]; len(rest) == 0 {
					return nDst, nSrc, transform.ErrShortSrc
				}
			}
			n := copy(dst[nDst:], rest)
			nDst, nSrc = nDst+n, nSrc+n
		}
	}
	return nDst, nSrc, nil
}

// inList takes one byte of a list. Whatever does not belong there ends the list, and is left to be read as text.
func (j *journalBytes) inList(dst []byte, c byte) (wrote, read int) {
	switch c {
	case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		j.number = 10*j.number + int(c-'0')
		return 0, 1
	case ' ', '\t', '\r', ',':
	case '\n':
		j.newlines++
	case '[':
		j.depth++
	case ']':
		j.depth--
	default:
		j.depth, j.number = 0, 0
		return 0, 0
	}
	if j.number == '\n' {
		wrote = copy(dst, `\n`)
	} else if j.number > 0 {
		dst[0], wrote = byte(j.number), 1
	}
	j.number = 0
	return wrote, 1
}
