package recipes

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// stackSchema is the version of the language. A stack may state it as `schema = 1`.
const stackSchema = 1

// Stack is a parsed stack file, with what it extends and the recipes that it can use.
type Stack struct {
	// Path is the file as the user named it.
	Path    string
	catalog catalog
	sizes   []knownSize
	// settings holds os, arch, gpus, waive and secrets.
	settings  hcl.Attributes
	variables map[string]*hcl.Block
	uses      map[string]*use
	// own holds the blocks that a stack shares with recipes, by kind and labels.
	own map[string]ownBlock
	// mistakes are found while loading and reported with those of planning.
	mistakes problems
}

// use is a stack's request for a recipe, merged over the files that it extends.
type use struct {
	at     hcl.Range
	inputs hcl.Attributes
}

type ownBlock struct {
	*hcl.Block
	folder folder
}

var stackLayout = &hcl.BodySchema{
	Attributes: []hcl.AttributeSchema{
		{Name: "schema"}, {Name: "extends"}, {Name: "recipes"}, {Name: "os"}, {Name: "arch"}, {Name: "gpus"}, {Name: "waive"}, {Name: "secrets"},
	},
	Blocks: []hcl.BlockHeaderSchema{
		{Type: "base"},
		{Type: "variable", LabelNames: []string{"name"}},
		{Type: "use", LabelNames: []string{"recipe"}},
		{Type: "check", LabelNames: []string{"name"}},
		{Type: "module_option", LabelNames: []string{"module", "name"}},
		{Type: "dkms_patch", LabelNames: []string{"dkms", "name"}},
	},
}

// Load reads a stack. Mistakes that do not keep it from being read are reported by Plan, together with the rest.
func Load(path string) (*Stack, error) {
	text, err := folder{}.text(path)
	if err != nil {
		return nil, exit.With(exit.Usage, fmt.Errorf("reading the stack: %w", err))
	}
	return Parse(path, text)
}

// Parse is Load for a stack that has not been saved yet.
func Parse(path string, text []byte) (*Stack, error) {
	c, mistakes := shippedCatalog()
	s := &Stack{
		Path: path, catalog: c.clone(), mistakes: problems{slices.Clone(mistakes.found)}, settings: hcl.Attributes{},
		variables: map[string]*hcl.Block{}, uses: map[string]*use{}, own: map[string]ownBlock{},
	}
	if !s.read(path, text, nil) {
		return nil, s.mistakes.err()
	}
	s.sizes = s.catalog.joinSizes(&s.mistakes)
	return s, nil
}

// Name is the file's name without its ending, or the folder's name for a file called stack.hcl.
func (s *Stack) Name() string {
	name := strings.TrimSuffix(filepath.Base(s.Path), filepath.Ext(s.Path))
	if abs, err := filepath.Abs(s.Path); err == nil && name == "stack" {
		return filepath.Base(filepath.Dir(abs))
	}
	return name
}

// read merges one file over what it extends. children are the files that led here.
func (s *Stack) read(path string, text []byte, children []os.FileInfo) bool {
	p := &s.mistakes
	body := folder{}.parse(text, path, p)
	if body == nil {
		return false
	}
	content, diags := body.Content(stackLayout)
	p.add(diags)
	here := folder{path: filepath.Dir(path)}

	if attr := content.Attributes["schema"]; attr != nil {
		var schema int
		if p.add(gohcl.DecodeExpression(attr.Expr, nil, &schema)) && schema != stackSchema {
			p.errorf(attr.Range, "This release reads stacks of schema %d, not %d. Use a newer release.", stackSchema, schema)
			return false
		}
	}
	if attr := content.Attributes["extends"]; attr != nil && !s.extend(attr, path, children) {
		return false
	}
	if attr := content.Attributes["recipes"]; attr != nil && !s.readRecipes(attr, here) {
		return false
	}
	maps.Copy(s.settings, content.Attributes)
	s.merge(content.Blocks, here)
	return true
}

func (s *Stack) extend(attr *hcl.Attribute, child string, children []os.FileInfo) bool {
	p := &s.mistakes
	var name string
	if !p.add(gohcl.DecodeExpression(attr.Expr, nil, &name)) {
		return false
	}
	path := folder{path: filepath.Dir(child)}.join(name)
	text, readErr := folder{}.text(path)
	self, selfErr := os.Stat(child)
	parent, parentErr := os.Stat(path)
	if err := cmp.Or(readErr, selfErr, parentErr); err != nil {
		p.errorf(attr.Range, "Cannot extend: %v. The path is relative to this file.", err)
		return false
	}
	children = append(children, self)
	if slices.ContainsFunc(children, func(c os.FileInfo) bool { return os.SameFile(c, parent) }) {
		p.errorf(attr.Range, "This leads back to %s, so the stacks extend each other in a cycle. Remove one extends.", path)
		return false
	}
	return s.read(path, text, children)
}

func (s *Stack) readRecipes(attr *hcl.Attribute, here folder) bool {
	var names []string
	ok := s.mistakes.add(gohcl.DecodeExpression(attr.Expr, nil, &names))
	for _, name := range names {
		dir := folder{path: here.join(name)}
		if _, err := os.ReadDir(dir.path); err != nil {
			s.mistakes.errorf(attr.Range, "Cannot read recipes: %v. Name a folder, relative to this file.", err)
			return false
		}
		ok = s.catalog.read(dir, &s.mistakes) && ok
	}
	return ok
}

func (s *Stack) merge(blocks hcl.Blocks, here folder) {
	seen := definitions{}
	for _, block := range blocks {
		if !seen.first(block, &s.mistakes) {
			continue
		}
		switch block.Type {
		case "variable":
			s.variables[block.Labels[0]] = block
		case "use":
			name := strings.ToLower(block.Labels[0])
			inputs, diags := block.Body.JustAttributes()
			s.mistakes.add(diags)
			merged := cmp.Or(s.uses[name], &use{inputs: hcl.Attributes{}})
			merged.at = block.DefRange
			maps.Copy(merged.inputs, inputs)
			s.uses[name] = merged
		default:
			s.own[title(block)] = ownBlock{block, here}
		}
	}
}

// definitions finds blocks that are given twice.
type definitions map[string]hcl.Range

func (d definitions) first(block *hcl.Block, p *problems) bool {
	key := strings.ToLower(title(block))
	if earlier, found := d[key]; found {
		p.errorf(block.DefRange, "%s is already at %s. Keep one.", title(block), place(earlier))
		return false
	}
	d[key] = block.DefRange
	return true
}

func title(block *hcl.Block) string {
	text := block.Type
	for _, label := range block.Labels {
		text += fmt.Sprintf(" %q", label)
	}
	return text
}
