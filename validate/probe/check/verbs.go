package check

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/recipes/catalog/facts"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/ldso"
)

// checkVerbsProvider looks for the providers of the NICs that are there, or, in an image, for that of mlx5.
func (s *system) checkVerbsProvider() []report.Check {
	verbs, ok := s.library(libverbs)
	if !ok {
		if len(s.nics()) > 0 && !s.promised {
			return one(cause.VerbsProviderMissing.Fail("verbs-provider", "there are RDMA devices, and the loader finds no %s", libverbs))
		}
		return nil
	}
	var providers []string
	for _, n := range s.nics() {
		if name := facts.Verbs().Providers[n.Driver]; name != "" && !slices.Contains(providers, name) {
			providers = append(providers, name)
		}
	}
	if len(providers) == 0 && (s.promised && s.expect.Verbs || !s.promised && s.access == atRest) {
		providers = []string{"mlx5"}
	}
	return each(providers, func(name string) report.Check { return s.checkProvider(verbs, name) })
}

func (s *system) checkProvider(verbs ldso.Library, name string) report.Check {
	id, root, dir := "verbs-provider/"+name, s.job.root, path.Dir(verbs.Real)
	// A build with its own prefix keeps its list beside its lib folder.
	lists, err := root.Texts(root.Glob("/etc/libibverbs.d/*", path.Dir(dir)+"/etc/libibverbs.d/*")...)
	if err != nil {
		return unknown(id, err)
	}
	listed := slices.ContainsFunc(linesWith(lists, "driver"), func(line string) bool { return strings.HasSuffix(line, name) })
	if !listed && !strings.Contains(s.job.settings["RDMAV_DRIVERS"]+s.job.settings["IBV_DRIVERS"], name) {
		return cause.VerbsProviderMissing.Fail(id, "no file in /etc/libibverbs.d names the driver %s, so libibverbs lists no such NIC", name)
	}
	loader, err := s.job.loader()
	if err != nil {
		return unknown(id, err)
	}
	s.about(id, "lib"+name)
	pattern := "/lib" + name + "-rdmav*.so"
	finding := cause.VerbsProviderMissing.Fail(id, "there is no %s/libibverbs%s", dir, pattern)
	for _, file := range root.Glob(dir+"/libibverbs"+pattern, dir+pattern) {
		if lib, ok := loader.Find(file); ok {
			if _, err := loader.Link(lib); err != nil {
				finding = cause.RDMAUserspaceKernelMismatch.Fail(id, "%v", err)
			} else {
				return pass(id, "%s links against %s", file, verbs.Real)
			}
		}
	}
	return finding
}

// checkVerbsKernel notices OFED's libraries above the kernel's own modules, as after a kernel update.
func (s *system) checkVerbsKernel() []report.Check {
	index, _ := s.index()
	module := index["mlx5_ib"].Path
	_, library, _ := s.packages().find("libibverbs1", "libibverbs")
	ofed := strings.Contains(library, "mlnx") || s.root.Exists("/usr/bin/ofed_info")
	if ofed && strings.HasPrefix(module, s.modulesDir(s.kernel)+"/kernel/") {
		return one(cause.RDMAUserspaceKernelMismatch.Warn("verbs-kernel", "OFED's libraries are installed, and %s is the kernel's own", module))
	}
	return nil
}
