// Package dotted compares versions as users write them: by their leading numeric fields.
package dotted

import (
	"cmp"
	"regexp"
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
	as, bs := strings.FieldsFunc(Of(a), isDot), strings.FieldsFunc(Of(b), isDot)
	for i := range min(len(as), len(bs)) {
		// As text, so that no length overflows and no leading zero reads as octal.
		x, y := strings.TrimLeft(as[i], "0"), strings.TrimLeft(bs[i], "0")
		if order := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}

func isDot(r rune) bool { return r == '.' }
