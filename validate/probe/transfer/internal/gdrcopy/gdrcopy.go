// Package gdrcopy maps GPU memory for the CPU through the node's own libgdrapi.
package gdrcopy

import (
	"errors"
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
)

const attributeDMABuf = 3

// gdrInfo starts with the mapping's GPU address in every version.
type gdrInfo struct {
	address uint64 `c:"va"`
	_       [120]byte
}

// Driver is an open connection to gdrdrv, or from release 2.6 perhaps to a dma-buf backend.
type Driver struct {
	lib    *dl.Library
	handle uintptr
}

// Open opens gdrcopy.
func Open() (*Driver, error) {
	lib, err := dl.Open("libgdrapi.so.2")
	if err != nil {
		return nil, err
	}
	handle, err := lib.Create("gdr_open")
	return &Driver{lib, handle}, err
}

// Close closes gdrcopy.
func (d *Driver) Close() error { return d.lib.Call("gdr_close", d.handle) }

// Version is the library's version.
func (d *Driver) Version() (string, error) {
	major, minor := dl.New(int32(0)), dl.New(int32(0))
	err := d.lib.Do("gdr_runtime_get_version", dl.Addr(major), dl.Addr(minor))
	return fmt.Sprintf("%d.%d", *major, *minor), err
}

// UsesDMABuf reports whether the library does without gdrdrv. Releases that cannot do not know the question.
func (d *Driver) UsesDMABuf() bool {
	value := dl.New(int32(0))
	return d.lib.Call("gdr_get_attribute", d.handle, attributeDMABuf, dl.Addr(value)) == nil && *value != 0
}

// Mapping is GPU memory that the CPU can reach.
type Mapping struct {
	*Driver
	pin, base, start uintptr
	staging          []byte
}

// Map pins and maps GPU memory that is aligned to a GPU page.
func (d *Driver) Map(address uintptr, size int) (*Mapping, error) {
	pin, base, info := dl.New(uintptr(0)), dl.New(uintptr(0)), dl.New(gdrInfo{})
	if err := d.lib.Call("gdr_pin_buffer", d.handle, address, uintptr(size), 0, 0, dl.Addr(pin)); err != nil {
		return nil, err
	}
	if err := d.lib.Call("gdr_map", d.handle, *pin, dl.Addr(base), uintptr(size)); err != nil {
		return nil, err
	}
	getInfo := "gdr_get_info_v2"
	if !d.lib.Has(getInfo) {
		getInfo = "gdr_get_info"
	}
	err := d.lib.Call(getInfo, d.handle, *pin, dl.Addr(info))
	return &Mapping{d, *pin, *base, *base + address - uintptr(info.address), dl.Bytes(size)}, err
}

// Store writes through the mapping.
func (m *Mapping) Store(data []byte) error {
	copy(m.staging, data)
	return m.lib.Call("gdr_copy_to_mapping", m.pin, m.start, dl.Addr(&m.staging[0]), uintptr(len(m.staging)))
}

// Load reads through the mapping. The result holds until the next Store or Load.
func (m *Mapping) Load() ([]byte, error) {
	clear(m.staging)
	return m.staging, m.lib.Call("gdr_copy_from_mapping", m.pin, dl.Addr(&m.staging[0]), m.start, uintptr(len(m.staging)))
}

// Unmap undoes Map.
func (m *Mapping) Unmap() error {
	return errors.Join(
		m.lib.Call("gdr_unmap", m.handle, m.pin, m.base, uintptr(len(m.staging))),
		m.lib.Call("gdr_unpin_buffer", m.handle, m.pin))
}
