package pci

import (
	"encoding/binary"
	"errors"
)

// Config is a function's configuration space.
type Config []byte

// ErrTruncated means that the kernel gave only the header, as it does without CAP_SYS_ADMIN.
var ErrTruncated = errors.New("only root can read PCI capabilities")

// ACS is the control word of Access Control Services.
type ACS uint16

// Redirects applies the kernel's own test: request redirect, completion redirect or egress control.
func (a ACS) Redirects() bool { return a&0x2c != 0 }

// PassesTranslated reports whether requests that ATS has translated go direct in spite of a redirect.
func (a ACS) PassesTranslated() bool { return a&0x40 != 0 && a&0x02 == 0 }

// ACS reads the control word, which is zero on a bridge without the capability.
func (c Config) ACS() (ACS, error) {
	control, err := c.control(0x000d)
	return ACS(control), err
}

// ATS reports whether Address Translation Services are on.
func (c Config) ATS() (bool, error) {
	control, err := c.control(0x000f)
	return control&0x8000 != 0, err
}

// control finds an extended capability and reads the word at offset 6, where both ACS and ATS keep theirs.
func (c Config) control(id uint16) (uint16, error) {
	const first = 0x100
	if len(c) < first {
		return 0, ErrTruncated
	}
	// A list can run in a circle, and no list has more entries than the space has words.
	for at, steps := first, len(c)/4; at >= first && at+8 <= len(c) && steps > 0; steps-- {
		header := binary.LittleEndian.Uint32(c[at:])
		if header == 0xffffffff {
			break
		}
		if uint16(header) == id {
			return binary.LittleEndian.Uint16(c[at+6:]), nil
		}
		at = int(header >> 20 & 0xffc)
	}
	return 0, nil
}
