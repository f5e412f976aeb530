package report

import (
	"fmt"
	"slices"
)

// Level says how much has been shown about an image. Levels are cumulative.
type Level string

// The levels, lowest first.
const (
	None      Level = "none"
	Inspected Level = "inspected"
	Booted    Level = "booted"
	GPU       Level = "gpu"
	Fabric    Level = "fabric"
)

// Levels lists the levels that can be required, lowest first.
func Levels() []Level { return []Level{Inspected, Booted, GPU, Fabric} }

// ParseLevel reads a level that a user requires.
func ParseLevel(name string) (Level, error) {
	if !slices.Contains(Levels(), Level(name)) {
		return None, fmt.Errorf("%q is not a level: use inspected, booted, gpu or fabric", name)
	}
	return Level(name), nil
}

// Reaches reports whether l is the other level or a higher one. Nothing reaches an unknown level.
func (l Level) Reaches(other Level) bool {
	rank := slices.Index(Levels(), other)
	return other == None || rank >= 0 && slices.Index(Levels(), l) >= rank
}
