package kmod

import (
	"path"
	"slices"
	"strings"
)

// Load is what one modprobe command would do on a system with nothing loaded.
type Load struct {
	Inserts []Insert
	// Installs are the install rules that it runs.
	Installs []Rule
	// Opaque means that a rule runs a program whose effect cannot be told.
	Opaque bool
}

// Insert is a module handed to the kernel.
type Insert struct {
	// Name is the name that modprobe finds the file by.
	Name    string
	Options string
}

// Options gives the options that the module is inserted with, and whether it is inserted at all.
func (l Load) Options(name string) (string, bool) {
	for _, insert := range l.Inserts {
		if insert.Name == Normal(name) {
			return insert.Options, true
		}
	}
	return "", false
}

// Load follows `modprobe name` through aliases, dependencies and install rules.
func (c *Config) Load(index Index, name string) Load {
	l := loader{config: c, index: index, steps: 1000}
	l.modprobe(Normal(name), "", false)
	return l.Load
}

type loader struct {
	Load
	config *Config
	index  Index
	// steps ends rules that call each other in a circle.
	steps int
}

func (l *loader) modprobe(name, extra string, ignoreInstall bool) {
	aliased := false
	for _, alias := range l.config.aliases {
		if alias.matches(name) {
			aliased = true
			if !l.config.Blacklisted(alias.Text) {
				l.probe(alias.Text, name, extra, ignoreInstall)
			}
		}
	}
	if !aliased {
		l.probe(name, name, extra, ignoreInstall)
	}
}

func (l *loader) probe(name, alias, extra string, ignoreInstall bool) {
	for _, file := range slices.Backward(l.index[name].Needs) {
		l.insert(NameOf(file), l.config.Options(NameOf(file)), false)
	}
	l.insert(name, strings.TrimSpace(l.config.Options(name, alias)+" "+extra), ignoreInstall)
}

func (l *loader) insert(name, options string, ignoreInstall bool) {
	if _, done := l.Options(name); done {
		return
	}
	// Options can double at each turn of a circle, so their length ends it too.
	if l.steps--; l.steps < 0 || len(options) > 1<<12 {
		l.Opaque = true
		return
	}
	var pre, post []string
	if !ignoreInstall {
		pre, post = l.config.softdepsOf(name)
	}
	// A soft dependency switches the module's install rule off.
	if rule, ok := firstMatch(l.config.installs, name); ok && !ignoreInstall && len(pre)+len(post) == 0 {
		l.Installs = append(l.Installs, rule)
		l.shell(strings.ReplaceAll(rule.Text, "$CMDLINE_OPTS", options))
		return
	}
	for _, dep := range pre {
		l.modprobe(dep, "", false)
	}
	_, done := l.Options(name)
	if _, ok := l.index[name]; ok && !done && !slices.Contains(l.config.forbidden, name) {
		l.Inserts = append(l.Inserts, Insert{name, options})
	}
	for _, dep := range post {
		l.modprobe(dep, "", false)
	}
}

func (c *Config) softdepsOf(name string) (pre, post []string) {
	rule, _ := firstMatch(c.softdeps, name)
	var list *[]string
	for word := range strings.FieldsSeq(rule.Text) {
		switch {
		case word == "pre:":
			list = &pre
		case word == "post:":
			list = &post
		case list != nil:
			*list = append(*list, Normal(word))
		}
	}
	return pre, post
}

// shell follows an install rule. modprobe pastes the options in unquoted, so a bare ";" in one ends the command.
func (l *loader) shell(script string) {
	for _, argv := range commands(script) {
		switch path.Base(argv[0]) {
		case "modprobe":
			l.modprobeCommand(argv[1:])
		case "true", "false", ":", "exit", "echo", "logger":
		default:
			l.Opaque = l.Opaque || !strings.Contains(argv[0], "=")
		}
	}
}

func (l *loader) modprobeCommand(args []string) {
	var words []string
	ignoreInstall, all := false, false
	for _, arg := range args {
		short := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
		switch {
		case arg == "--remove" || short && strings.Contains(arg, "r"):
			return
		case strings.HasPrefix(arg, "-"):
			ignoreInstall = ignoreInstall || arg == "--ignore-install" || short && strings.Contains(arg, "i")
			all = all || arg == "--all" || short && strings.Contains(arg, "a")
		default:
			if name, value, ok := strings.Cut(arg, "="); ok && strings.Contains(value, " ") {
				arg = name + `="` + value + `"`
			}
			words = append(words, arg)
		}
	}
	if all {
		for _, name := range words {
			l.modprobe(Normal(name), "", ignoreInstall)
		}
	} else if len(words) > 0 {
		l.modprobe(Normal(words[0]), strings.Join(words[1:], " "), ignoreInstall)
	}
}

// commands splits shell text into simple commands. It knows quotes and separators, and expands nothing.
func commands(script string) [][]string {
	var (
		all   [][]string
		argv  []string
		word  []byte
		quote byte
	)
	for _, b := range []byte(script) {
		switch {
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		case quote != 0 || strings.IndexByte(" \t;&|()", b) < 0:
			word = append(word, b)
		default:
			argv, word = appendWord(argv, word), nil
			if b != ' ' && b != '\t' && len(argv) > 0 {
				all, argv = append(all, argv), nil
			}
		}
	}
	if argv = appendWord(argv, word); len(argv) > 0 {
		all = append(all, argv)
	}
	return all
}

func appendWord(argv []string, word []byte) []string {
	if s := string(word); s != "" && s != "{" && s != "}" {
		return append(argv, s)
	}
	return argv
}
