package azure

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
)

// A candidate's folder is copied between CI jobs, and a copy may be older than a failure.
// So the version itself lists the runs that blamed it.

func faultIDs(c candidate.Candidate) (ids []string) {
	for _, f := range c.Faults() {
		if f.Lasting() {
			sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", f.Target, f.Ran.Unix()))
			ids = append(ids, fmt.Sprintf("%x", sum[:3]))
		}
	}
	return slices.Compact(ids)
}

// AddFaults lists the candidate's failed runs too.
func (t Tags) AddFaults(c candidate.Candidate) {
	ids := strings.Fields(t[tagFaults])
	for _, id := range faultIDs(c) {
		if !slices.Contains(ids, id) && len(strings.Join(ids, " ")+" "+id) <= maxTagValue {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		t[tagFaults] = strings.Join(ids, " ")
	}
}

// HasOtherFaults reports whether a run has blamed the version, of which this copy of the candidate has no report.
func (t Tags) HasOtherFaults(c candidate.Candidate) bool {
	known := faultIDs(c)
	return slices.ContainsFunc(strings.Fields(t[tagFaults]), func(id string) bool { return !slices.Contains(known, id) })
}

// SetOverruled names the overruled checks with their reasons, as far as a tag has room.
func (t Tags) SetOverruled(faults []candidate.Fault) {
	var parts []string
	for _, f := range faults {
		parts = append(parts, f.ID+": "+f.Overruled)
	}
	if text := strings.Join(slices.Compact(parts), "; "); text != "" {
		t[TagOverruled] = strings.ToValidUTF8(text[:min(len(text), maxTagValue)], "")
	}
}
