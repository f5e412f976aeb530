package check

import (
	"path"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/check/kmod"
)

// checkDKMS finds what would leave the next kernel without a module, although this one has it.
func (s *system) checkDKMS() []report.Check {
	const id, versions = "dkms", "/var/lib/dkms/*/*"
	if !s.promised {
		return nil
	}
	var registered, built, flaws []string
	for _, link := range s.root.Glob(versions + "/source") {
		registered = append(registered, path.Dir(link))
	}
	for _, file := range s.root.Glob(versions + "/" + s.kernel + "/*/module/*") {
		version, _, _ := strings.Cut(file, "/"+s.kernel+"/")
		registered, built = append(registered, version), append(built, kmod.NameOf(file))
	}
	slices.Sort(registered)
	registered = slices.Compact(registered)
	for _, dir := range registered {
		if len(s.nonEmpty(dir+"/source/dkms.conf")) == 0 {
			flaws = append(flaws, dir+"/source leads to no dkms.conf")
		}
	}
	index, _ := s.index()
	for _, m := range s.expect.Modules {
		if file := index[fileName(m)].Path; strings.Contains(file, "/updates/dkms/") && !slices.Contains(built, fileName(m)) {
			flaws = append(flaws, "DKMS has no record of "+path.Base(file))
		}
	}
	switch {
	case len(flaws) > 0:
		return one(failIf(s.pristine(), cause.DKMSSourceMissing.Fail(id, "the next kernel cannot get its modules: %s", some(flaws))))
	case len(registered) == 0:
		return nil
	}
	return one(pass(id, "each of DKMS's %d packages has its source", len(registered)))
}
