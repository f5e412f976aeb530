package check

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/initramfs"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

func (s *system) initramfsPath() string {
	for _, file := range []string{"/boot/initrd.img-" + s.kernel, "/boot/initramfs-" + s.kernel + ".img"} {
		if s.root.Exists(file) {
			return file
		}
	}
	return ""
}

// readInitramfs keeps modprobe's configuration and the promised modules. A system without an initramfs has no files.
func (s *system) readInitramfs() (initramfs.Files, error) {
	if s.initramfsPath() == "" || len(s.expect.Modules)+len(s.expect.ModuleOptions)+len(s.expect.Blacklist)+len(s.expect.InitramfsModules) == 0 {
		return nil, nil
	}
	return s.unpackInitramfs()
}

func (s *system) unpackInitramfs() (initramfs.Files, error) {
	file := s.initramfsPath()
	f, err := s.root.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	files, err := initramfs.Read(f, info.Size(), func(name string) bool {
		// A file in modprobe.d can be a link to one anywhere else. A tree's own files are searched for keys.
		return strings.HasSuffix(name, ".conf") || s.access == atRest && !within(name, []string{"/usr", "/lib", "/lib64", "/bin", "/sbin", "/kernel"}) ||
			slices.ContainsFunc(s.expect.Modules, func(m manifest.Module) bool { return fileName(m) == kmod.NameOf(name) })
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	return files, nil
}

// early is modprobe's view before the root file system is mounted.
func (s *system) early() (*kmod.Config, kmod.Index, error) {
	files, err := s.initramfs()
	index, _ := s.index()
	held := kmod.Index{}
	var paths []string
	for name := range files {
		if module := kmod.NameOf(name); module != "" {
			held[module] = kmod.Entry{Path: name, Needs: index[module].Needs}
		} else if strings.Contains(name, "/modprobe.d/") {
			paths = append(paths, name)
		}
	}
	var ordered []string
	for _, dir := range rootfs.ConfigDirs("modprobe.d") {
		ordered = append(ordered, slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return path.Dir(p) != dir })...)
	}
	var texts []rootfs.Text
	for _, name := range rootfs.Effective(".conf", ordered) {
		texts = append(texts, rootfs.Text{Path: name, Content: string(files[name])})
	}
	return kmod.ParseConfig(texts, s.cmdline()), held, err
}

// moduleInInitramfs compares the copy that loads first, if there is one, with the one on disk.
func (s *system) moduleInInitramfs(id string, want manifest.Module, m *kmod.Module) []report.Check {
	// The checks that depend on the initramfs say so when it cannot be read.
	files, _ := s.initramfs()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if files[name] == nil || kmod.NameOf(name) != fileName(want) || m.InTree {
			continue
		}
		early, err := kmod.ParseModule(files[name])
		if err != nil {
			return one(cause.StaleInitramfs.Fail(id, "%s in %s: %v", name, s.initramfsPath(), err))
		}
		if early.Version != m.Version || early.SourceVersion != m.SourceVersion || !maps.Equal(early.Wants, m.Wants) {
			return one(cause.StaleInitramfs.Fail(id, "%s holds another build of %s than the disk: version %q there, %q on disk",
				s.initramfsPath(), want.Name, early.Version, m.Version))
		}
		for _, firmware := range early.Firmware {
			held := slices.ContainsFunc(s.firmwarePaths(firmware), func(p string) bool { _, ok := files[p]; return ok })
			if want.Name == nvidia && want.Firmware && !held {
				// The driver asks for it when a GPU is first opened, which is usually after the root is mounted.
				return one(failIf(s.promised, cause.GSPFirmwareMissing.Fail(id, "%s holds the driver without %s", s.initramfsPath(), firmware)))
			}
		}
	}
	return nil
}
