package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/blame"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/initramfs"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/ldso"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node/pci"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// access is how much of a system the checks can reach.
type access int

const (
	atRest   access = iota // its files
	observed               // its /proc and /sys too, as when a node's root is mounted in a container
	live                   // its commands too
)

// system is what is being checked. The functions read once, on first use, for all the checks.
type system struct {
	root    rootfs.Root
	access  access
	options Options
	subject report.Subject
	// promised means that the expectations come from a manifest, not from what is installed.
	promised bool
	manifest manifest.Manifest
	expect   manifest.Expect
	// kernel is the release that runs, or that will.
	kernel string
	// login holds the variables that the system gives every login.
	login map[string]string
	job   process
	blame blame.Index
	// verbsFiles are the devices that were there before the probe made any.
	verbsFiles []string
	// buildFilesCheck needs the context that the other inspections do without.
	buildFilesCheck func() []report.Check

	index     func() (kmod.Index, error)
	modprobe  func() (*kmod.Config, error)
	symvers   func() kmod.Symvers
	initramfs func() (initramfs.Files, error)
	loader    func() (*ldso.Loader, error)
	startup   func() ([]rootfs.Text, error)
	functions func() ([]pci.Function, error)
	packages  func() packages
	bootMenu  func() bootMenu

	softwareUntouched func() bool

	mu      sync.Mutex
	modules map[string]func() (*kmod.Module, error)
	// subjects are files, by the ID of a finding that is about them.
	subjects map[string][]string
}

func newSystem(ctx context.Context, root rootfs.Root, access access, o Options) (*system, error) {
	s := &system{root: root, access: access, options: o, modules: map[string]func() (*kmod.Module, error){}, subjects: map[string][]string{}}
	s.index = sync.OnceValues(func() (kmod.Index, error) { return s.readIndex(s.kernel) })
	s.modprobe = sync.OnceValues(s.readModprobe)
	s.symvers = sync.OnceValue(s.readSymvers)
	s.initramfs = sync.OnceValues(s.readInitramfs)
	s.loader = sync.OnceValues(func() (*ldso.Loader, error) { return ldso.New(root, "") })
	s.startup = sync.OnceValues(s.readStartup)
	s.functions = sync.OnceValues(func() ([]pci.Function, error) { return pci.List(root) })
	s.packages = sync.OnceValue(func() packages { return s.readPackages(ctx) })
	s.blame, s.buildFilesCheck = blame.New(root), func() []report.Check { return s.checkBuildFiles(ctx) }
	s.bootMenu, s.softwareUntouched = sync.OnceValue(s.readBootMenu), sync.OnceValue(s.findSoftwareUntouched)

	s.subject.Target, s.verbsFiles = o.Root, root.Glob("/dev/infiniband/uverbs*")
	if access == live {
		s.subject.Target = root.Value("/proc/sys/kernel/hostname")
	}
	if err := s.readManifest(); err != nil {
		return nil, err
	}
	s.kernel, s.login = s.chooseKernel(), s.readLogin(ctx)
	var err error
	if s.job, err = s.readJob(); err != nil {
		return nil, err
	}
	if !s.promised {
		s.manifest = s.infer()
	}
	s.expect = s.manifest.Expect
	return s, nil
}

func (s *system) readManifest() error {
	data, source := s.options.Manifest, "the expected manifest"
	var err error
	if data == nil {
		source = manifest.Path
		if data, err = s.root.ReadFile(manifest.Path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if s.manifest, err = manifest.Parse(data); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	s.promised = true
	s.subject.BuildID, s.subject.ManifestSHA256 = s.manifest.BuildID, manifest.Digest(data)
	return nil
}

func (s *system) checkManifest() []report.Check {
	const id = report.CheckManifest
	if !s.promised {
		return nil
	}
	own, err := s.root.ReadFile(manifest.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return one(cause.ManifestMissing.Fail(id, "%s is missing", manifest.Path))
	case err != nil:
		return one(unknown(id, err))
	case manifest.Digest(own) != s.subject.ManifestSHA256:
		return one(cause.ManifestDiffers.Fail(id, "%s has sha256 %s, and that of build %s has %s",
			manifest.Path, manifest.Digest(own), s.manifest.BuildID, s.subject.ManifestSHA256))
	case s.options.Manifest == nil:
		return one(pass(id, "the promises are the system's own, from build %s", s.manifest.BuildID))
	}
	return one(pass(id, "%s is that of build %s", manifest.Path, s.manifest.BuildID))
}

// loaded reports whether a module is in the running kernel. It reads afresh, since modprobe may have run.
func (s *system) loaded(name string) bool {
	return s.access != atRest && slices.ContainsFunc(strings.Split(s.root.Value("/proc/modules"), "\n"),
		func(line string) bool { return strings.HasPrefix(line, kmod.Normal(name)+" ") })
}

// promisedModule finds a module's promise by its name in the kernel.
func (s *system) promisedModule(name string) (manifest.Module, bool) {
	i := slices.IndexFunc(s.expect.Modules, func(m manifest.Module) bool { return m.Name == name })
	if i < 0 {
		return manifest.Module{}, false
	}
	return s.expect.Modules[i], true
}

// environ is the environment that a job started from here would get. sudo drops much of the login's.
func (s *system) environ() []string {
	if s.access == live {
		return append(os.Environ(), assignments(s.login)...)
	}
	return assignments(s.login)
}
