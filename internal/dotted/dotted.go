// Package dotted compares versions as users write them: by their leading numeric fields.
package dotted

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var leading = regexp.MustCompile(`^(?:[0-9]+:)?([0-9]+(?:\.[0-9]+)*)`)

// Of returns the leading numeric fields of a package's version: "2.22.3" for "1:2.22.3-1+cuda12.4".
func Of(version string) string {
	if m := leading.FindStringSubmatch(version); m != nil {
		return m[1]
	}
	return ""
}

// Match reports whether a version starts with the wanted fields, each whole: 6.12.3 matches 6.12 and not 6.1.
// Everything matches the empty string.
func Match(version, want string) bool {
	if epoch, rest, found := strings.Cut(version, ":"); found && Of(epoch) == epoch {
		version = rest
	}
	rest, found := strings.CutPrefix(version, want)
	return want == "" || found && (rest == "" || strings.ContainsRune(".-+~_", rune(rest[0])))
}

// Compare orders two versions by the numeric fields that both have, so 550 is neither below nor above 550.54.
func Compare(a, b string) int {
	as, bs := numbers(Of(a)), numbers(Of(b))
	both := min(len(as), len(bs))
	return slices.CompareFunc(as[:both], bs[:both], compareNumbers)
}

// Below reports whether Compare puts a first. Nothing is below or above an unknown version.
func Below(a, b string) bool { return Compare(a, b) < 0 }

// Order is a total order, by every number in the versions: 6.8.0-9 comes before 6.8.0-10, and 550 before 550.54.
func Order(a, b string) int { return slices.CompareFunc(numbers(a), numbers(b), compareNumbers) }

func numbers(version string) []string {
	return strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
}

// compareNumbers works on text, so that no length overflows and no leading zero reads as octal.
func compareNumbers(x, y string) int {
	x, y = strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0")
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
}
