package explain

import "slices"

// What the rest of a log does to a cause's weight. A rule's causes weigh 1, 1/2, 1/3 and so on, so a favoured one
// passes the one before it, or from the fifth place comes third, and one that the log speaks against comes last.
const (
	favoured = 2.4
	opposed  = 0.1
)

// leanings gives the factor for each cause that the log's facts move. Facts that agree count once.
func leanings(firings []firing) map[string]float64 {
	leaning := map[string]float64{}
	for _, f := range firings {
		for _, name := range f.Against {
			leaning[name] = opposed
		}
	}
	// A log may join unlike nodes, so a fact for a cause outweighs one against it.
	for _, f := range firings {
		for _, name := range f.Favours {
			leaning[name] = favoured
		}
	}
	return leaning
}

// vague reports whether a rule counts only where no other accounts for the failure.
func (r rule) vague() bool { return r.LastResort || r.Family || r.isPart() }

// isPart reports whether a rule knows only the part of a library that an error is from.
func (r rule) isPart() bool { return len(r.FirstError) > 0 }

func dropVague(firings []firing) []firing {
	all := slices.Clone(firings)
	return slices.DeleteFunc(firings, func(f firing) bool { return f.vague() && slices.ContainsFunc(all, f.givesWayTo) })
}

func (f firing) givesWayTo(other firing) bool {
	sameLine := slices.Contains(other.lines, f.evidence.Line)
	switch {
	case other.isPart():
		return false
	case f.isPart():
		return other.Means != "" && (sameLine || !other.Aside) && !other.Relays
	case f.Family && sameLine:
		return !other.Family && other.Means != ""
	case other.Explains:
		return !sameLine
	}
	return other.blames() && !other.vague()
}

// blames reports whether a rule takes its message for a failure.
func (r rule) blames() bool { return !r.Aside && len(r.causes()) > 0 }

// needsFailure reports whether healthy jobs print the message too, as on a node that has no RDMA.
func (r rule) needsFailure() bool { return r.Aside && !r.Degraded && len(r.Likely) == 0 }

// excuse makes notes of the messages that only may be a fault, where the job shows no harm from them.
func (r *reading) excuse(firings []firing, hasError bool) {
	for i, f := range firings {
		if !f.Degraded && len(f.Certain)+len(f.Likely) == 0 && r.outlived(f, hasError) {
			firings[i].Possible = nil
		}
	}
	failed := hasError || slices.ContainsFunc(firings, firing.blames)
	for i, f := range firings {
		if !failed && f.needsFailure() {
			firings[i].Possible = nil
		}
	}
}

// outlived reports whether the job passed after a message, or ran on without an error long after a vague one.
// A pass does not undo a plain error, since a log may go on with another program.
func (r *reading) outlived(f firing, hasError bool) bool {
	last, passes := slices.Max(f.lines), r.seen[r.rules[passedRule]].lines
	if len(passes) > 0 && slices.Max(passes) > last && !r.followed {
		return f.vague() || !hasError
	}
	return f.vague() && !hasError && len(f.lines) < maxLines && r.lastLine-last >= lastLines
}
