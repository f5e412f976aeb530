package check

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

var (
	assignment = regexp.MustCompile(`(\w+)=("[^"]*"|'[^']*'|[^\s;]*)`)
	// A line that is indented, or does anything else first, may depend on a condition.
	plainAssignment = regexp.MustCompile(`^(export\s+)?\w+=`)
	// unsets finds "unset NAME" as the first command of a line, or after assignments.
	unsets = regexp.MustCompile(`^(?:(?:export\s+)?\w+=[^;&|]*;\s*)*unset\s+(?:-v\s+)?([\w \t]+)(?:;|\s*$)`)
	// ifSet is the usual way to add to a path: ${PATH:+:$PATH}.
	ifSet = regexp.MustCompile(`\$\{(\w+):\+((?:[^{}]|\{\w+\})*)\}`)
)

// longestValue is the kernel's limit, and ends a value that doubles on every line.
const longestValue = 128 << 10

// environmentFile is pam_env's. It has no conditions.
const environmentFile = "/etc/environment"

// loginScripts are what a login reads, in order. A user that cloud-init makes gets those of /etc/skel.
func (s *system) loginScripts() []rootfs.Text {
	texts, _ := s.root.Texts(slices.Concat([]string{environmentFile, "/etc/bash.bashrc", "/etc/profile"}, s.root.Glob("/etc/profile.d/*.sh"),
		[]string{"/etc/bashrc", "/etc/skel/.bashrc", "/etc/skel/.bash_profile", "/etc/skel/.profile"})...)
	return texts
}

// readLogin gathers the variables that every login gets. The scripts are read, not run.
func (s *system) readLogin() map[string]string {
	variables := map[string]string{}
	expand := func(text string) string {
		text = ifSet.ReplaceAllStringFunc(text, func(match string) string {
			if m := ifSet.FindStringSubmatch(match); variables[m[1]] != "" {
				return m[2]
			}
			return ""
		})
		return os.Expand(text, func(name string) string { return variables[strings.TrimSuffix(name, ":-")] })
	}
	assign := func(line string) {
		if !plainAssignment.MatchString(line) {
			return
		}
		for _, m := range assignment.FindAllStringSubmatch(line, -1) {
			if value := expand(strings.Trim(m[2], `"'`)); value == "" && strings.Contains(m[2], "$") {
				// It takes a value that only a real login has.
				delete(variables, m[1])
			} else if len(value) <= longestValue {
				variables[m[1]] = value
			}
		}
	}
	for _, text := range s.loginScripts() {
		for line := range strings.Lines(text.Content) {
			if text.Path == environmentFile {
				line = strings.TrimSpace(line)
			}
			line, _, _ = strings.Cut(line, " #")
			if strings.Contains(line, "$(") || strings.Contains(line, "`") {
				continue
			}
			// What follows an unset on its line is read after it.
			if m := unsets.FindStringSubmatchIndex(line); m != nil && text.Path != environmentFile {
				assign(line[:m[2]])
				for name := range strings.FieldsSeq(line[m[2]:m[3]]) {
					delete(variables, name)
				}
				line = strings.TrimSpace(line[m[1]:])
			}
			assign(line)
		}
	}
	return variables
}

func assignments(variables map[string]string) []string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		all = append(all, name+"="+variables[name])
	}
	return all
}
