package apt

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock/solver"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

var controlField = regexp.MustCompile(`(?m)^(Package|Version): (\S+)$`)

// indexLoose makes a repository of the loose packages, so that apt solves them with the rest.
// It returns them with the versions that they state themselves.
func (s state) indexLoose(ctx context.Context, r Request) (Source, []solver.Package, error) {
	source := Source{Repository: recipes.Repository{Name: "_loose", Suites: []string{"./"}}, Address: "copy:" + s.path("loose")}
	if err := os.Mkdir(s.path("loose"), 0o700); err != nil {
		return source, nil, err
	}
	var index strings.Builder
	var packages []solver.Package
	for _, l := range r.Loose {
		file, err := r.Fetch(l)
		if err != nil {
			return source, nil, err
		}
		control, err := s.run(ctx, "dpkg-deb", "--field", file)
		if err != nil {
			return source, nil, exit.With(exit.Image, fmt.Errorf("recipe %s: reading %s: %w", l.Step, l.Path, err))
		}
		stated := map[string]string{}
		for _, m := range controlField.FindAllStringSubmatch(control, -1) {
			stated[m[1]] = m[2]
		}
		if stated["Package"] != l.Name {
			return source, nil, solver.Misnamed(l, stated["Package"])
		}
		l.Version = stated["Version"]
		packages = append(packages, l)
		fmt.Fprintf(&index, "%s\nFilename: %s.deb\nSize: %d\nSHA256: %[2]s\n\n", strings.TrimSpace(control), l.SHA256, l.Size)
	}
	if err := s.write(filepath.Join("loose", "Packages"), index.String()); err != nil {
		return source, nil, err
	}
	return source, packages, s.write("etc/apt/sources.list.d/_loose.list", "deb [trusted=yes] "+source.Address+" ./\n")
}
