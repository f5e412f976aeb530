package lock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Installed is a package of a machine.
type Installed struct{ Version, Source string }

// Companions finds the packages of a machine that the lock does not name, and that have to move with one that it does:
// those built from the same source at the same version. It adds what they need and the machine lacks.
func (p Pinned) Companions(ctx context.Context, installed map[string]Installed) ([]File, error) {
	others, moves := maps.Clone(installed), map[Installed]string{}
	locked := map[string]bool{}
	var loose []File
	for _, f := range p.Variant.Files {
		if f.Format != PackageFormat(p.Plan.OS) {
			continue
		}
		if old, there := installed[f.Name]; there && old.Version != f.Version {
			moves[old] = f.Version
		}
		delete(others, f.Name)
		if locked[f.Name] = true; p.isDownload(f) {
			loose = append(loose, f)
		}
	}
	extra := map[string]string{}
	for name, old := range others {
		if version := moves[old]; version != "" {
			extra[name] = version
		}
	}
	if len(extra) == 0 {
		return nil, nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(extra)), ", ")
	p.say("Resolving the machine's own " + names)
	p.Before = p.Variant
	files, _, err := resolver{Pinned: p, keep: true, extra: extra}.packages(ctx, loose)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe machine has %s, which move with locked packages. To lock them too, add them to the packages of the system recipe.", err, names)
	}
	return slices.DeleteFunc(files, func(f File) bool {
		_, there := installed[f.Name]
		return locked[f.Name] || there && extra[f.Name] != f.Version
	}), nil
}

func (p Pinned) isDownload(f File) bool {
	for _, step := range p.Plan.Steps {
		for _, want := range step.Downloads {
			if want.Prefix == "" && want.Name == f.Name {
				return true
			}
		}
	}
	return false
}
