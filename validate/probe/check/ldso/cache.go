package ldso

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// parseCache reads ld.so.cache: for each name, the 64-bit files in the loader's order.
func parseCache(data []byte) (map[string][]string, error) {
	const (
		oldMagic, oldHeader, oldEntry = "ld.so-1.7.0", 16, 12
		magic, header, entry          = "glibc-ld.so.cache1.1", 48, 24
		x8664, aarch64                = 0x0303, 0x0a03
	)
	le := binary.LittleEndian
	// Before 2.32, glibc wrote the older table first.
	if bytes.HasPrefix(data, []byte(oldMagic)) && len(data) >= oldHeader {
		data = data[min((oldHeader+oldEntry*int(le.Uint32(data[12:]))+7)&^7, len(data)):]
	}
	if !bytes.HasPrefix(data, []byte(magic)) || len(data) < header {
		return nil, errors.New("not a cache of glibc's loader")
	}
	count := int(le.Uint32(data[len(magic):]))
	if count > (len(data)-header)/entry {
		return nil, errors.New("it is cut short")
	}
	text := func(at uint32) string {
		s, _, _ := bytes.Cut(data[min(int(at), len(data)):], []byte{0})
		return string(s)
	}
	cache := map[string][]string{}
	for i := range count {
		e := data[header+i*entry:]
		// An entry with hardware capabilities serves only some CPUs.
		if flags := le.Uint32(e); (flags == x8664 || flags == aarch64) && le.Uint64(e[16:]) == 0 {
			name := text(le.Uint32(e[4:]))
			cache[name] = append(cache[name], text(le.Uint32(e[8:])))
		}
	}
	return cache, nil
}
