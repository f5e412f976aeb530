package explain

import (
	"bytes"
	"errors"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// joinedText turns UTF-16 into UTF-8 wherever it starts and ends. A library's decoder takes one encoding for the
// whole input, and would lose the rest of `cat utf16.log; dmesg`.
type joinedText struct {
	transform.NopResetter
	begun, wide bool
	// low is where a unit has its low byte: 0 for little-endian, 1 for big-endian.
	low int
	// last is the latest byte of UTF-8, if any.
	last byte
}

// lookAhead is how many bytes decide which encoding follows.
const lookAhead = 32

var errUTF32 = errors.New("it is UTF-32, in whole or in part\nRun `iconv -f UTF-32 FILE | hpcprobe explain`")

func (j *joinedText) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	end := len(src)
	if !atEOF {
		end -= lookAhead
	}
	if !j.begun && end > 0 {
		j.begun = true
		if little := bytes.HasPrefix(src, []byte("\xff\xfe")); little || bytes.HasPrefix(src, []byte("\xfe\xff")) {
			if j.wide, nSrc = true, 2; !little {
				j.low = 1
			}
		}
	}
	for nSrc < end && err == nil {
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		step := j.narrow
		if j.wide {
			step = j.units
		}
		var wrote, read int
		wrote, read, err = step(dst[nDst:], src[nSrc:], end-nSrc)
		nDst, nSrc = nDst+wrote, nSrc+read
	}
	if err == nil && nSrc < len(src) {
		err = transform.ErrShortSrc
	}
	return nDst, nSrc, err
}

// narrow copies up to the next NUL, or decides what that NUL is part of. It reads at most limit bytes.
func (j *joinedText) narrow(dst, src []byte, limit int) (wrote, read int, err error) {
	if src[0] != 0 {
		if nul := bytes.IndexByte(src[:limit], 0); nul > 0 {
			limit = nul
		}
		n := copy(dst, src[:limit])
		j.last = src[n-1]
		return n, n, nil
	}
	switch {
	case spelled(src, 4, 3, 8):
		return 0, 0, errUTF32
	case !spelled(src, 2, 1, 3):
		dst[0], j.last = 0, 0
		return 1, 1, nil
	case isText(j.last) && j.last != '\n':
		// That byte was the first half of a unit.
		j.wide, j.low = true, 0
		return 0, 1, nil
	default:
		j.wide, j.low = true, 1
		return 0, 0, nil
	}
}

// units decodes a run of ASCII, or one other character, or finds that the UTF-16 has ended.
func (j *joinedText) units(dst, src []byte, limit int) (wrote, read int, err error) {
	low, high := j.low, 1-j.low
	for ; read < limit && read+1 < len(src) && wrote < len(dst) && src[read+high] == 0 && src[read+low]-1 < 0x7f; read += 2 {
		dst[wrote] = src[read+low]
		wrote++
	}
	if read > 0 {
		return wrote, read, nil
	}
	if len(src) < 2 || src[0]|src[1] == 0 || spelled(src, 2, high, 3) || startsNarrow(src) {
		j.wide, j.last = false, 0
		return 0, 0, nil
	}
	unit := func(at int) rune { return rune(src[at+high])<<8 | rune(src[at+low]) }
	if len(src) >= 4 {
		if r := utf16.DecodeRune(unit(0), unit(2)); r != utf8.RuneError {
			return utf8.EncodeRune(dst, r), 4, nil
		}
	}
	return utf8.EncodeRune(dst, unit(0)), 2, nil
}

// spelled reports whether src starts with so many units of this width, each with ASCII at one place and NULs elsewhere.
func spelled(src []byte, width, place, count int) bool {
	for i := range width * count {
		if i >= len(src) || i%width == place && !isText(src[i]) || i%width != place && src[i] != 0 {
			return false
		}
	}
	return true
}

// startsNarrow tells a log in UTF-8 from UTF-16 of another script, in which only about every second byte is ASCII.
func startsNarrow(src []byte) bool {
	src = src[:min(len(src), lookAhead)]
	text := 0
	for _, c := range src {
		if c == 0 {
			return false
		}
		if isText(c) {
			text++
		}
	}
	return 4*text >= 3*len(src)
}

func isText(c byte) bool { return c-' ' < 0x5f || c == '\n' || c == '\r' || c == '\t' || c == '\x1b' }
