package pci

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"
)

// space lays out a list of error reporting, ACS and ATS, whose last entry points at next.
func space(acs uint16, next uint32) Config {
	c := make(Config, 4096)
	binary.LittleEndian.PutUint32(c[0x100:], 0x148<<20|1<<16|0x0001)
	binary.LittleEndian.PutUint32(c[0x148:], 0x200<<20|1<<16|0x000d)
	binary.LittleEndian.PutUint16(c[0x14c:], 0x007f)
	binary.LittleEndian.PutUint16(c[0x14e:], acs)
	binary.LittleEndian.PutUint32(c[0x200:], next<<20|1<<16|0x000f)
	binary.LittleEndian.PutUint16(c[0x206:], 0x8000)
	return c
}

func TestCapabilities(t *testing.T) {
	for control, redirects := range map[uint16]bool{0: false, 0x01: false, 0x04: true, 0x08: true, 0x1d: true, 0x20: true} {
		if acs, err := space(control, 0).ACS(); err != nil || acs.Redirects() != redirects {
			t.Errorf("control %#x reads as %#x, %v", control, acs, err)
		}
	}
	if on, err := space(0, 0).ATS(); !on || err != nil {
		t.Errorf("ATS is %v, %v", on, err)
	}
	if _, err := space(0x1d, 0)[:64].ACS(); !errors.Is(err, ErrTruncated) {
		t.Errorf("an unprivileged read gives %v", err)
	}
	if acs, err := space(0x1d, 0)[:256].ACS(); acs != 0 || err != nil {
		t.Errorf("a conventional function gives %#x, %v", acs, err)
	}
	if control, _ := space(0, 0x100).control(0x99); control != 0 {
		t.Errorf("a circular list gives %#x", control)
	}
}

func TestBetween(t *testing.T) {
	gpu := Function{Bridges: []string{"root", "up", "down1"}}
	if got := Between(gpu, Function{Bridges: []string{"root", "up", "down2"}}); !slices.Equal(got, []string{"up", "down1", "down2"}) {
		t.Errorf("under one switch: %v", got)
	}
	if got := Between(gpu, Function{Bridges: []string{"other"}}); got != nil {
		t.Errorf("under two root ports: %v", got)
	}
}

// The 64-bit rows are those of an H100.
const (
	narrow = "0x00000000a0000000 0x00000000a0ffffff 0x0000000000040200\n"
	wide   = "0x0000102002000000 0x0000102002ffffff 0x000000000014220c\n"
	window = "0x0000100000000000 0x0000101fffffffff 0x000000000014220c\n"
	empty  = "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"
)

func TestBAR1(t *testing.T) {
	for resource, want := range map[string]uint64{
		narrow + window + empty: 128 << 30, wide + empty + window: 128 << 30, narrow + empty + window: 0, wide + empty + empty + window: 0,
	} {
		if got, known := BAR1(resource); got != want || !known {
			t.Errorf("%d, %v from\n%s", got, known, resource)
		}
	}
	for _, resource := range []string{"", wide + empty, "junk\njunk\n"} {
		if _, known := BAR1(resource); known {
			t.Errorf("%q is taken as known", resource)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte(wide + empty + window))
	f.Add([]byte(space(0x1d, 0x100)[:0x210]))
	f.Fuzz(func(t *testing.T, data []byte) {
		acs, err := Config(data).ACS()
		if (err != nil) != (len(data) < 256) || len(data) < 0x108 && acs != 0 {
			t.Errorf("%d bytes give %#x, %v", len(data), acs, err)
		}
		if size, known := BAR1(string(data)); size > 0 && !known {
			t.Errorf("an unknown BAR has size %d", size)
		}
	})
}
