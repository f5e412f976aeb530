package gpu

import "github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"

// Page is the GPU's page size, and a multiple of every host's.
const Page = 64 << 10

// Memory is an allocation on the GPU, aligned to a page.
type Memory struct {
	api           *API
	base, address uintptr
	staging       []byte
}

// Alloc allocates plain device memory. No NIC can register managed memory.
func (a *API) Alloc(size int) (*Memory, error) {
	base := dl.New(uintptr(0))
	if err := a.lib.Call(a.calls.alloc, dl.Addr(base), uintptr(size+Page)); err != nil {
		return nil, err
	}
	m := &Memory{api: a, base: *base, address: (*base + Page - 1) &^ (Page - 1), staging: dl.Bytes(size)}
	return m, a.prepare(m.base)
}

// Address is where the memory is, in the GPU's address space.
func (m *Memory) Address() uintptr { return m.address }

// Store fills the memory, and returns when the bytes are there.
func (m *Memory) Store(data []byte) error {
	copy(m.staging, data)
	if err := m.api.lib.Call(m.api.calls.store, m.address, dl.Addr(&m.staging[0]), uintptr(len(m.staging))); err != nil {
		return err
	}
	return m.api.Synchronize()
}

// Load reads the memory as the GPU sees it. The result holds until the next Store or Load.
func (m *Memory) Load() ([]byte, error) {
	if err := m.api.flush(); err != nil {
		return nil, err
	}
	// What Store left here must not pass for what the GPU holds.
	clear(m.staging)
	return m.staging, m.api.lib.Call(m.api.calls.load, dl.Addr(&m.staging[0]), m.address, uintptr(len(m.staging)))
}

// Export makes a dma-buf, in which the memory starts at offset. The caller closes fd.
func (m *Memory) Export() (fd int, offset uint64, err error) {
	return m.api.export(m.address, len(m.staging))
}

// Free frees the memory, which must no longer be registered.
func (m *Memory) Free() error { return m.api.lib.Call(m.api.calls.free, m.base) }
