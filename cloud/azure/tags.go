package azure

import (
	"strings"
	"time"
)

// Our tags. Other hosts and later releases read them, so they never change.
const (
	tagPrefix = "hpcimage-"
	// Together these two mark a resource as ours to remove.
	tagRun     = tagPrefix + "run"
	tagExpires = tagPrefix + "expires"

	TagState     = tagPrefix + "state"
	TagBuild     = tagPrefix + "build"
	TagLevel     = tagPrefix + "level"
	TagManifest  = tagPrefix + "manifest-sha256"
	TagDisk      = tagPrefix + "disk-sha256"
	TagEvidence  = tagPrefix + "reports-sha256"
	TagPublished = tagPrefix + "published"
	TagOverruled = tagPrefix + "overruled"
	tagFaults    = tagPrefix + "faults"
)

// The values of TagState. Only the first two expire.
const (
	Candidate = "candidate"
	Rejected  = "rejected"
	Validated = "validated" // awaits approval
	Published = "published"
	Withdrawn = "withdrawn"
)

const maxTagValue = 256

// CandidateLife is how long a version waits for its validation.
const CandidateLife = 7 * 24 * time.Hour

// Tags are a resource's.
type Tags map[string]string

func tagsOf(sdk map[string]*string) Tags {
	tags := Tags{}
	for name, text := range sdk {
		tags[name] = value(text)
	}
	return tags
}

func (t Tags) sdk() map[string]*string {
	sdk := map[string]*string{}
	for name, text := range t {
		sdk[name] = &text
	}
	return sdk
}

// expiry is false for a resource that is not ours, or that is to stay.
func (t Tags) expiry() (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, t[tagExpires])
	return at, err == nil && t[tagRun] != ""
}

// SetState records how far a version has come, and gives it an expiry or takes that away.
func (t Tags) SetState(state string, now time.Time) {
	t[TagState] = state
	delete(t, tagExpires)
	if (state == Candidate || state == Rejected) && t[tagRun] != "" {
		t[tagExpires] = now.Add(CandidateLife).Format(time.RFC3339)
	}
}

func (t Tags) check(m *mistakes) {
	// Azure allows 50, and we need room for ours.
	m.when(len(t) > 40, "azure_tags has %d tags, and can have 40", len(t))
	for name, text := range t {
		m.when(strings.HasPrefix(strings.ToLower(name), tagPrefix), "the tag %q is reserved: choose a name that does not start with %s", name, tagPrefix)
		m.when(name == "" || len(name) > 512 || strings.ContainsAny(name, `<>%&\?/`), `%q is not a tag's name: use up to 512 characters, and none of <>%%&\?/`, name)
		m.when(len(text) > maxTagValue, "the value of the tag %q is longer than 256 characters", name)
	}
}
