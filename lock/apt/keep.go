package apt

import (
	"context"
	"regexp"
	"slices"
)

// kept holds the versions of an earlier lock, by package. Each stays unless it is in the way of what has to move.
type kept map[string]string

// narrow hides the other versions of the kept packages. One that is no longer on offer has to move.
func (k kept) narrow(offers map[string][]string) func(name string) []string {
	return func(name string) []string {
		if slices.Contains(offers[name], k[name]) {
			return []string{k[name]}
		}
		return offers[name]
	}
}

var packageName = regexp.MustCompile(`[a-z0-9][a-z0-9+.-]+`)

// release lets go of the packages that a failure names, and reports whether there were any.
func (k kept) release(reasons string) bool {
	before := len(k)
	for _, name := range packageName.FindAllString(reasons, -1) {
		delete(k, name)
	}
	return len(k) < before
}

var unmetPackage = regexp.MustCompile(`(\S+) : |Depends: (\S+)`)

// goBack takes one of the new packages that a failure names to its next older version, and reports whether any has one.
// apt itself tries only the newest, which may insist on newer versions of the held ones.
func (s state) goBack(ctx context.Context, k kept, held map[string]string, reasons string) bool {
	for _, m := range slices.Backward(unmetPackage.FindAllStringSubmatch(reasons, -1)) {
		name := m[1] + m[2]
		if held[name] != "" {
			continue
		}
		// After a failure there are no offers, and the caller reports the solver's reasons.
		out, _ := s.run(ctx, "apt-cache", "madison", name)
		offers, _ := readOffers(out)
		if next := max(slices.Index(offers[name], k[name]), 0) + 1; next < len(offers[name]) {
			k[name] = offers[name][next]
			return true
		}
	}
	return false
}
