package check

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/unpack"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

// peerAPI is what a working nvidia_peermem imports and a stub does not.
const peerAPI = "ib_register_peer_memory_client"

func (s *system) symversFiles() []string {
	dir := s.modulesDir(s.kernel)
	return []string{dir + "/build/Module.symvers", dir + "/symvers.xz", dir + "/symvers.gz", "/boot/symvers-" + s.kernel + ".gz"}
}

// readSymvers reads the list of what the kernel's own build exports. It is empty where none is installed.
func (s *system) readSymvers() kmod.Symvers {
	for _, file := range s.symversFiles() {
		if data, err := s.root.ReadFile(file); err == nil {
			if data, err = unpack.Bytes(data); err == nil {
				return kmod.ParseSymvers(string(data))
			}
		}
	}
	return kmod.Symvers{}
}

// moduleLinks does what the kernel does on loading: it finds each symbol, in the kernel or below, at the same version.
func (s *system) moduleLinks(id string, want manifest.Module, entry kmod.Entry, m *kmod.Module) []report.Check {
	kernel := s.symvers()
	below, inTree := map[string]kmod.Export{}, map[string]bool{"vmlinux": true}
	for _, file := range entry.Needs {
		// The kernel's list covers its own modules, which saves unpacking them.
		// Ubuntu puts its prebuilt NVIDIA modules among them, and the list knows nothing of those.
		if strings.HasPrefix(file, s.modulesDir(s.kernel)+"/kernel/") && (kernel.Owners[kmod.NameOf(file)] || kernel.Exports == nil && m.InTree) {
			inTree[kmod.NameOf(file)] = true
			continue
		}
		dep, err := s.module(file)
		if errors.Is(err, fs.ErrPermission) {
			return one(unknown(id, err))
		} else if err != nil {
			return one(cause.ModuleDamaged.Fail(id, "it needs %s: %v", file, err))
		}
		for symbol, crc := range dep.Exports {
			below[symbol] = kmod.Export{CRC: crc, Owner: file}
		}
	}
	var missing, differing []string
	lacksPeerAPI := false
	for _, symbol := range append([]string{"module_layout"}, m.Imports...) {
		export, ok := below[symbol]
		if !ok {
			export, ok = kernel.Exports[symbol]
			ok = ok && inTree[export.Owner]
		}
		switch {
		case ok && !m.Wants[symbol].Agrees(export.CRC):
			differing = append(differing, fmt.Sprintf("%s (%#08x here, %#08x in %s)", symbol, m.Wants[symbol], export.CRC, export.Owner))
		case !ok && symbol == peerAPI:
			lacksPeerAPI = true
		case !ok && kernel.Exports != nil && symbol != "module_layout":
			missing = append(missing, symbol)
		}
	}
	mismatch := cause.ModuleSymbolMismatch
	if want.Name == peermem {
		mismatch = cause.PeermemSymbolVersionMismatch
	}
	switch {
	case lacksPeerAPI:
		return one(cause.RDMACoreLacksPeerAPI.Fail(id, "%s uses %s, which no RDMA module of %s exports", entry.Path, peerAPI, s.kernel))
	case len(differing) > 0:
		return one(mismatch.Fail(id, "%s disagrees about the version of %s", entry.Path, some(differing)))
	case len(missing) > 0:
		return one(cause.ModuleSymbolMismatch.Fail(id, "%s uses %s, which neither %s nor a module below it exports", entry.Path, some(missing), s.kernel))
	case kernel.Exports == nil && !m.InTree:
		return one(cause.ModuleSymbolsUnverified.Warn(id, "%s was built for %s and agrees with the modules below it; "+
			"there is no Module.symvers to compare it with the kernel", entry.Path, s.kernel))
	}
	return nil
}
