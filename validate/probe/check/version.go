package check

import "github.com/hpcimage/packer-plugin-hpc/internal/dotted"

// version is what the system shows of one. Empty means unknown.
type version string

func (v version) compare(other version) int { return dotted.Order(string(v), string(other)) }

func (v version) known() bool { return v.compare("") != 0 }

// before is false for an unknown version, so that no alarm rests on one.
func (v version) before(other string) bool { return v.known() && v.compare(version(other)) < 0 }

func (v version) atLeast(other string) bool { return v.known() && !v.before(other) }
