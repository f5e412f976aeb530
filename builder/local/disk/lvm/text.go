package lvm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// section is a part of LVM's metadata: `name { key = value  key = [value, value]  name { … } }`.
type section struct {
	name     string
	values   map[string][]string
	sections []section
}

var token = regexp.MustCompile(`#.*|"(?:[^"\\]|\\.)*"|[{}\[\]=]|[^\s{}\[\]=,"#]+`)

func parse(text []byte) section {
	tokens := slices.DeleteFunc(token.FindAllString(string(text), -1), func(t string) bool { return t[0] == '#' })
	top, _ := parseSection("", tokens)
	return top
}

func parseSection(name string, tokens []string) (s section, rest []string) {
	s = section{name: name, values: map[string][]string{}}
	for len(tokens) > 0 && tokens[0] != "}" {
		switch key := tokens[0]; {
		case tokens[1] == "{":
			var inner section
			inner, tokens = parseSection(key, tokens[2:])
			s.sections, tokens = append(s.sections, inner), tokens[1:]
		case tokens[2] == "[":
			end := slices.Index(tokens, "]")
			s.values[key], tokens = tokens[3:end], tokens[end+1:]
		default:
			s.values[key], tokens = tokens[2:3], tokens[3:]
		}
	}
	return s, tokens
}

func (s section) section(name string) section {
	if i := slices.IndexFunc(s.sections, func(inner section) bool { return inner.name == name }); i >= 0 {
		return s.sections[i]
	}
	return section{}
}

// text gives one of a key's values. None that is read has an escape in it.
func (s section) text(key string, i int) string { return strings.Trim(s.values[key][i], `"`) }

// number gives -1 for anything else, which no extent accepts.
func (s section) number(key string, i int) int64 {
	n, err := strconv.ParseInt(s.text(key, i), 10, 64)
	if err != nil {
		return -1
	}
	return n
}

func (s section) id() string { return strings.ReplaceAll(s.text("id", 0), "-", "") }
