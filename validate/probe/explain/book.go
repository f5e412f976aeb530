package explain

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
)

//go:embed rules/*.hcl
var shipped embed.FS

var shippedBook = sync.OnceValues(func() (*book, error) { return loadBook(shipped) })

// book is the rules, which point to causes in the register. docs/explain.md describes the fields.
type book struct {
	Rules []rule `hcl:"rule,block"`

	rules map[string]int // into Rules
	index index
}

type rule struct {
	Name     string   `hcl:"name,label"`
	Match    []string `hcl:"match,optional"`
	With     []string `hcl:"with,optional"`
	Unless   []string `hcl:"unless,optional"`
	Means    string   `hcl:"means,optional"`
	Certain  []string `hcl:"certain,optional"`
	Likely   []string `hcl:"likely,optional"`
	Possible []string `hcl:"possible,optional"`
}

// causes lists what the rule points to, best first.
func (r rule) causes() []string { return slices.Concat(r.Certain, r.Likely, r.Possible) }

func loadBook(files fs.FS) (*book, error) {
	names, err := fs.Glob(files, "rules/*.hcl")
	if err != nil {
		return nil, err
	}
	var parsed []*hcl.File
	for _, name := range names {
		source, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		file, diags := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
		if diags.HasErrors() {
			return nil, diags
		}
		parsed = append(parsed, file)
	}
	b := &book{rules: map[string]int{}}
	if diags := gohcl.DecodeBody(hcl.MergeFiles(parsed), nil, b); diags.HasErrors() {
		return nil, diags
	}
	return b, b.link()
}

// link resolves names and indexes the patterns. It reports every mistake at once.
func (b *book) link() error {
	var problems []error
	for i, r := range b.Rules {
		if _, twice := b.rules[r.Name]; twice {
			problems = append(problems, fmt.Errorf("rule %s is defined twice", r.Name))
		}
		b.rules[r.Name] = i
		for _, source := range r.Match {
			patterns, err := parsePatterns(source)
			if err != nil {
				problems = append(problems, fmt.Errorf("rule %s: pattern %q: %w", r.Name, source, err))
			}
			for _, p := range patterns {
				b.index.add(p, i)
			}
		}
	}
	for _, r := range b.Rules {
		problems = append(problems, b.check(r)...)
	}
	return errors.Join(problems...)
}

func (b *book) check(r rule) (problems []error) {
	if len(r.Match)+len(r.With) == 0 {
		problems = append(problems, fmt.Errorf("rule %s needs match or with", r.Name))
	}
	if r.Means == "" && len(r.causes()) > 0 {
		problems = append(problems, fmt.Errorf("rule %s names causes, so it needs means", r.Name))
	}
	for _, name := range slices.Concat(r.With, r.Unless) {
		if i, ok := b.rules[name]; !ok || len(b.Rules[i].Match) == 0 {
			problems = append(problems, fmt.Errorf("rule %s refers to %s, which is no rule with match", r.Name, name))
		}
	}
	for _, name := range r.causes() {
		if c, ok := cause.Named(name); !ok {
			problems = append(problems, fmt.Errorf("rule %s names the unknown cause %s", r.Name, name))
		} else if c.Next == "" {
			problems = append(problems, fmt.Errorf("rule %s names the cause %s, which has no command that tells it from others", r.Name, name))
		}
	}
	return problems
}
