package lock

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Change is a package that came, went or moved. A version is empty where the package is not there.
type Change struct{ Name, Before, After string }

func (c Change) String() string {
	switch {
	case c.Before == "":
		return fmt.Sprintf("added %s %s", c.Name, c.After)
	case c.After == "":
		return fmt.Sprintf("removed %s %s", c.Name, c.Before)
	case c.Before == c.After:
		return fmt.Sprintf("changed %s to another build of %s", c.Name, c.After)
	default:
		return fmt.Sprintf("changed %s from %s to %s", c.Name, c.Before, c.After)
	}
}

// Changes compares two lists of files, by name.
func Changes(before, after []File) (changes []Change) {
	pairs := map[string][2]File{}
	for side, files := range [][]File{before, after} {
		for _, f := range files {
			key := f.Name + " " + f.Format
			pair := pairs[key]
			pair[side] = f
			pairs[key] = pair
		}
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if old, now := pairs[key][0], pairs[key][1]; old.Version != now.Version || old.SHA256 != now.SHA256 {
			changes = append(changes, Change{cmp.Or(old.Name, now.Name), old.Version, now.Version})
		}
	}
	return changes
}
