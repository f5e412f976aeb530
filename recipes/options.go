package recipes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// maxOptionLength is the kernel's limit for a string parameter.
const maxOptionLength = 1024

// option is one recipe's wish for a module parameter.
type option struct {
	Value string `hcl:"value"`
	Cause string `hcl:"cause,optional"`

	module, name string
	at           hcl.Range
}

func (e evaluation) option(b *hcl.Block) {
	o := option{module: moduleName(b.Labels[0]), name: b.Labels[1], at: b.DefRange}
	if decode(e, b, &o) {
		e.shapes(o.at, b.Labels, plainName)
		e.shape(o.at, o.Value, optionValue)
		e.options = append(e.options, o)
	}
}

// moduleName is the kernel's spelling, which takes dashes for underscores.
func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// mergeOptions gives each parameter one value. The kernel keeps only the last one that it is given,
// so the keys of a list such as NVreg_RegistryDwords have to be joined here.
func (p *planner) mergeOptions() {
	canonical := map[string]string{}
	for module, aliases := range p.aliases {
		for _, alias := range aliases {
			canonical[moduleName(alias)] = module
		}
	}
	for i, o := range p.options {
		p.options[i].module = cmp.Or(canonical[o.module], o.module)
	}
	byName := func(a, b option) int { return cmp.Or(cmp.Compare(a.module, b.module), cmp.Compare(a.name, b.name)) }
	slices.SortStableFunc(p.options, byName)
	for rest := p.options; len(rest) > 0; {
		count := 1
		for count < len(rest) && byName(rest[0], rest[count]) == 0 {
			count++
		}
		p.plan.Expect.ModuleOptions = append(p.plan.Expect.ModuleOptions, p.mergeOption(rest[:count]))
		rest = rest[count:]
	}
}

func (p *planner) mergeOption(wishes []option) manifest.ModuleOption {
	first := wishes[0]
	merged := manifest.ModuleOption{Module: first.module, Aliases: p.aliases[first.module], Name: first.name}
	list := slices.Contains(p.listOptions[first.module], first.name)
	settled := map[string]option{}
	settle := func(key, value string, at hcl.Range) bool {
		other, taken := settled[key]
		if taken && other.Value != value {
			p.errorf(at, "%s is set to %q here and to %q at %s. Keep one.", key, value, other.Value, place(other.at))
		}
		settled[key] = option{Value: value, at: at}
		return !taken
	}
	for _, wish := range wishes {
		merged.Cause = cmp.Or(merged.Cause, wish.Cause)
		if !list {
			settle(wish.name, wish.Value, wish.at)
			merged.Value = wish.Value
			continue
		}
		for member := range strings.FieldsFuncSeq(wish.Value, func(r rune) bool { return r == ';' }) {
			if key, value, _ := strings.Cut(member, "="); key == "" || value == "" {
				p.errorf(wish.at, "%q is not KEY=VALUE, and the driver would ignore it without a word.", member)
			} else if settle(key, value, wish.at) {
				merged.Keys = append(merged.Keys, member)
			}
		}
	}
	slices.Sort(merged.Keys)
	if length := len(OptionValue(merged)); length > maxOptionLength {
		p.errorf(first.at, "%s comes to %d characters and the kernel takes %d. Remove some.", first.name, length, maxOptionLength)
	}
	return merged
}

// OptionValue is the text that the module is given for a merged option.
func OptionValue(o manifest.ModuleOption) string {
	if len(o.Keys) == 0 {
		return o.Value
	}
	return strings.Join(o.Keys, ";") + ";"
}
