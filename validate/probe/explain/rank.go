package explain

import (
	"cmp"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
)

var strength = map[Confidence]int{Possible: 1, Likely: 2, Certain: 3}

// firing is a rule whose conditions a log meets.
type firing struct {
	rule
	lines    []int
	evidence Evidence
}

// vote is one firing's support for one cause.
type vote struct {
	firing
	confidence Confidence
	weight     float64
}

// rank turns sightings into findings, ordered by confidence, then by weight of evidence, then by first line.
func (b *book) rank(seen []sighting) Diagnosis {
	diagnosis := Diagnosis{Schema: Schema, Findings: []Finding{}, Notes: []Evidence{}}
	firings := b.fire(seen)
	for _, f := range firings {
		if f.Means != "" && len(f.causes()) == 0 {
			diagnosis.Notes = append(diagnosis.Notes, f.evidence)
		}
	}
	weights := map[string]float64{}
	for name, votes := range count(firings) {
		diagnosis.Findings = append(diagnosis.Findings, newFinding(name, votes))
		for _, v := range votes {
			weights[name] += v.weight
		}
	}
	slices.SortFunc(diagnosis.Findings, func(x, y Finding) int {
		return cmp.Or(
			cmp.Compare(strength[y.Confidence], strength[x.Confidence]),
			cmp.Compare(weights[y.Cause], weights[x.Cause]),
			cmp.Compare(x.Lines[0], y.Lines[0]),
			cmp.Compare(x.Cause, y.Cause))
	})
	return diagnosis
}

// fire returns the rules whose conditions hold, in the order of the log.
func (b *book) fire(seen []sighting) (firings []firing) {
	present := func(name string) bool { return len(seen[b.rules[name]].lines) > 0 }
	absent := func(name string) bool { return !present(name) }
	for _, r := range b.Rules {
		needs := r.With
		if len(r.Match) > 0 {
			needs = append([]string{r.Name}, r.With...)
		}
		if slices.ContainsFunc(needs, absent) || slices.ContainsFunc(r.Unless, present) {
			continue
		}
		first := seen[b.rules[needs[0]]]
		f := firing{rule: r, evidence: Evidence{Rule: r.Name, Line: first.lines[0], Text: first.text, Means: r.Means}}
		f.lines = slices.Clone(first.lines)
		for _, name := range needs[1:] {
			f.lines = append(f.lines, seen[b.rules[name]].lines[0])
		}
		firings = append(firings, f)
	}
	slices.SortStableFunc(firings, func(x, y firing) int { return cmp.Compare(x.evidence.Line, y.evidence.Line) })
	return firings
}

// count gathers the votes for each cause. A message counts once, however many ranks repeat it.
func count(firings []firing) map[string][]vote {
	certain := map[string]bool{}
	for _, f := range firings {
		for _, name := range f.Certain {
			certain[name] = true
		}
	}
	votes := map[string][]vote{}
	for _, f := range firings {
		causes := f.causes()
		// Once another message has proved one of this message's causes, it is no evidence for the rest.
		explained := len(f.Certain) == 0 &&
			slices.ContainsFunc(causes, func(name string) bool { return certain[name] })
		for place, name := range causes {
			if explained && !certain[name] {
				continue
			}
			confidence := Possible
			switch {
			case place < len(f.Certain):
				confidence = Certain
			case place < len(f.Certain)+len(f.Likely):
				confidence = Likely
			}
			// Messages that agree outweigh a lone one, and a rule's first cause outweighs its last.
			weight := float64(strength[confidence]*(1+len(f.With))) / float64(1+place)
			votes[name] = append(votes[name], vote{f, confidence, weight})
		}
	}
	return votes
}

func newFinding(name string, votes []vote) Finding {
	c, _ := cause.Named(name)
	slices.SortStableFunc(votes, func(x, y vote) int {
		return cmp.Or(cmp.Compare(strength[y.confidence], strength[x.confidence]), cmp.Compare(y.weight, x.weight))
	})
	finding := Finding{
		Cause: c.Slug, Confidence: votes[0].confidence, Next: c.Next, Summary: c.Summary, Fault: string(c.Fault), Fix: c.Advice(),
	}
	for _, v := range votes {
		finding.Lines = append(finding.Lines, v.lines...)
		finding.Evidence = append(finding.Evidence, v.evidence)
	}
	slices.Sort(finding.Lines)
	finding.Lines = slices.Compact(finding.Lines)
	return finding
}
