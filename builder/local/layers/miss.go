package layers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// miss says why a layer has to be made.
func (s *Stack) miss(spec Spec) string {
	if _, err := os.Stat(s.layerDir(spec.Key())); err == nil {
		return "its cached layer is damaged"
	}
	nearest, found := s.nearest(spec)
	switch {
	case !found:
		return "it has not been built before"
	case nearest.Parent != spec.Parent:
		return "an earlier step changed"
	default:
		return difference(nearest.Inputs, spec.Inputs)
	}
}

// nearest finds the last used layer of the same name, and prefers one with the same parent.
func (s *Stack) nearest(spec Spec) (best Spec, found bool) {
	entries, _ := os.ReadDir(filepath.Join(s.cache, "layers"))
	var bestTime time.Time
	for _, entry := range entries {
		r, err := readRecord(s.layerDir(entry.Name()))
		info, infoErr := entry.Info()
		if err != nil || infoErr != nil || r.Name != spec.Name {
			continue
		}
		sibling, haveSibling := r.Parent == spec.Parent, found && best.Parent == spec.Parent
		if sibling && !haveSibling || sibling == haveSibling && info.ModTime().After(bestTime) {
			best, bestTime, found = r.Spec, info.ModTime(), true
		}
	}
	return best, found
}

func difference(before, now []string) string {
	only := func(a, b []string) (labels []string) {
		for _, line := range a {
			if label, _, _ := strings.Cut(line, "\t"); !slices.Contains(b, line) {
				labels = append(labels, label)
			}
		}
		return labels
	}
	changed, verb := only(now, before), "changed: "
	if changed == nil {
		changed, verb = only(before, now), "gone: "
	}
	const shown = 3
	switch {
	case changed == nil:
		return "its order changed"
	case len(changed) > shown:
		return fmt.Sprintf("%s%s and %d more", verb, strings.Join(changed[:shown], ", "), len(changed)-shown)
	default:
		return verb + strings.Join(changed, ", ")
	}
}
