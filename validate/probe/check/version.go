package check

import (
	"regexp"
	"slices"
	"strconv"
)

// version is compared by its numbers alone. Empty means unknown.
type version string

var digits = regexp.MustCompile(`\d+`)

func (v version) numbers() []int {
	var numbers []int
	for _, field := range digits.FindAllString(string(v), -1) {
		n, _ := strconv.Atoi(field)
		numbers = append(numbers, n)
	}
	return numbers
}

func (v version) compare(other version) int { return slices.Compare(v.numbers(), other.numbers()) }

// before is false for an unknown version, so that no alarm rests on one.
func (v version) before(other version) bool { return len(v.numbers()) > 0 && v.compare(other) < 0 }

func (v version) atLeast(other version) bool { return len(v.numbers()) > 0 && v.compare(other) >= 0 }
