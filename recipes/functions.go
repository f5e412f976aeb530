package recipes

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/hpcimage/packer-plugin-hpc/internal/dotted"
	"github.com/hpcimage/packer-plugin-hpc/recipes/catalog/facts"
)

// textFunction takes strings, and cannot fail.
type textFunction struct {
	count  int
	result cty.Type
	run    func(args []string) cty.Value
}

var textFunctions = map[string]textFunction{
	"version_below":     {2, cty.Bool, func(args []string) cty.Value { return cty.BoolVal(dotted.Compare(args[0], args[1]) < 0) }},
	"version_matches":   {2, cty.Bool, func(args []string) cty.Value { return cty.BoolVal(dotted.Match(args[0], args[1])) }},
	"major":             {1, cty.String, func(args []string) cty.Value { return leadingFields(args[0], 1) }},
	"major_minor":       {1, cty.String, func(args []string) cty.Value { return leadingFields(args[0], 2) }},
	"major_minor_patch": {1, cty.String, func(args []string) cty.Value { return leadingFields(args[0], 3) }},
	"replace":           {3, cty.String, func(args []string) cty.Value { return cty.StringVal(strings.ReplaceAll(args[0], args[1], args[2])) }},
}

// lookup is cty's, and also takes null as an object's default.
var lookup = function.New(&function.Spec{
	Params: []function.Parameter{
		{Name: "map", Type: cty.DynamicPseudoType}, {Name: "key", Type: cty.String},
		{Name: "default", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true},
	},
	Type: function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		switch from, key := args[0], args[1].AsString(); {
		case !from.Type().IsObjectType():
			return stdlib.LookupFunc.Call(args)
		case from.Type().HasAttribute(key):
			return from.GetAttr(key), nil
		}
		return args[2], nil
	},
})

func leadingFields(version string, count int) cty.Value {
	all := strings.Split(dotted.Of(version), ".")
	return cty.StringVal(strings.Join(all[:min(count, len(all))], "."))
}

var functions = func() map[string]function.Function {
	all := map[string]function.Function{
		"concat":     stdlib.ConcatFunc,
		"contains":   stdlib.ContainsFunc,
		"distinct":   stdlib.DistinctFunc,
		"facts":      factsFunction,
		"flatten":    stdlib.FlattenFunc,
		"format":     stdlib.FormatFunc,
		"join":       stdlib.JoinFunc,
		"jsonencode": stdlib.JSONEncodeFunc,
		"keys":       stdlib.KeysFunc,
		"length":     stdlib.LengthFunc,
		"lookup":     lookup,
		"lower":      stdlib.LowerFunc,
		"merge":      stdlib.MergeFunc,
		"split":      stdlib.SplitFunc,
		"upper":      stdlib.UpperFunc,
	}
	for name, f := range textFunctions {
		all[name] = newFunction(f.count, f.result, func(args []string) (cty.Value, error) { return f.run(args), nil })
	}
	return all
}()

// factsFunction gives what catalog/facts knows about a component.
var factsFunction = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "component", Type: cty.String}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		name := args[0].AsString()
		if value, known := facts.Values()[name]; known {
			return value, nil
		}
		return cty.NilVal, fmt.Errorf("there are no facts about %q. %s", name, strings.TrimSuffix(suggest(name, slices.Collect(maps.Keys(facts.Values()))), "."))
	},
})

// fileFunction reads files beside the recipe or stack that calls it.
func fileFunction(dir folder) function.Function {
	return newFunction(1, cty.String, func(args []string) (cty.Value, error) {
		text, err := dir.text(args[0])
		return cty.StringVal(string(text)), err
	})
}

func newFunction(count int, result cty.Type, run func(args []string) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params: slices.Repeat([]function.Parameter{{Name: "text", Type: cty.String}}, count),
		Type:   function.StaticReturnType(result),
		Impl:   func(values []cty.Value, _ cty.Type) (cty.Value, error) { return run(texts(values)) },
	})
}

func texts(values []cty.Value) []string {
	args := make([]string, len(values))
	for i, value := range values {
		args[i] = value.AsString()
	}
	return args
}
