// Package nvshmem loads the node's own NVSHMEM and its transports. It starts neither.
package nvshmem

import (
	"fmt"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// Library is NVSHMEM's host library.
type Library struct{ *dl.Library }

// Load loads NVSHMEM.
func Load() (Library, error) {
	lib, err := dl.Open("libnvshmem_host.so.3", "libnvshmem_host.so.2")
	return Library{lib}, err
}

// Version is the library's version.
func (l Library) Version() (string, error) {
	v := dl.New([3]int32{})
	err := l.Do("nvshmemx_vendor_get_version_info", dl.Addr(&v[0]), dl.Addr(&v[1]), dl.Addr(&v[2]))
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]), err
}

// LoadTransport loads a transport, such as "ibgda", from beside the library. Its suffix varies with the release.
func (l Library) LoadTransport(name string) error {
	path, err := filepath.EvalSymlinks(l.Path())
	if err != nil {
		return err
	}
	pattern := filepath.Join(filepath.Dir(path), "nvshmem_transport_"+name+".so.[0-9]*")
	files, _ := filepath.Glob(pattern) // a folder whose name is no pattern has no match
	if len(files) == 0 {
		return failure.New(failure.NoLibrary, 0, "there is no %s", pattern)
	}
	transport, err := dl.Open(files[0])
	if err != nil {
		return err
	}
	_, err = transport.Func("nvshmemt_init")
	return err
}
