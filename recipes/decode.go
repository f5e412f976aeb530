package recipes

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// everyBlock is what any block of a recipe's body takes besides its own keys.
var everyBlock = []hcl.AttributeSchema{{Name: "enabled"}, {Name: "for_each"}}

// layout is what gohcl would work out from a struct's tags at every call, which would double the time of a matrix.
type layout struct {
	schema *hcl.BodySchema
	// fields holds the index of each attribute's field.
	fields map[string]int
}

var layouts sync.Map

func layoutOf[T any](into *T) layout {
	kind := reflect.TypeFor[T]()
	if known, found := layouts.Load(kind); found {
		return known.(layout)
	}
	schema, _ := gohcl.ImpliedBodySchema(into)
	schema.Attributes = append(schema.Attributes, everyBlock...)
	l := layout{schema, map[string]int{}}
	for i := range kind.NumField() {
		if name, _, _ := strings.Cut(kind.Field(i).Tag.Get("hcl"), ","); name != "" {
			l.fields[name] = i
		}
	}
	layouts.Store(kind, l)
	return l
}

// fits reports whether a body has only attributes, and just those that the layout asks for.
func (l layout) fits(body *hclsyntax.Body) bool {
	known := 0
	for _, attr := range l.schema.Attributes {
		if body.Attributes[attr.Name] != nil {
			known++
		} else if attr.Required {
			return false
		}
	}
	return known == len(body.Attributes) && len(body.Blocks) == 0
}

// keys reports whether a block has the keys of its layout. HCL is asked only where there is something to say.
func (e evaluation) keys(b *hcl.Block, l layout) bool {
	if l.fits(bodyOf(b)) {
		return true
	}
	_, diags := b.Body.Content(l.schema)
	return e.add(diags)
}

func bodyOf(b *hcl.Block) *hclsyntax.Body { return b.Body.(*hclsyntax.Body) }

// enabled evaluates a block's switch. The rest of a disabled block is not evaluated, so it may speak of recipes that the stack lacks.
func (e evaluation) enabled(b *hcl.Block) bool {
	enabled := true
	attr := bodyOf(b).Attributes["enabled"]
	return attr == nil || e.add(assign(attr.Expr, e.scope, &enabled)) && enabled
}

// decode fills a struct from a block, and reports whether the block is enabled and sound. It checks the keys of a disabled one too.
func decode[T any](e evaluation, b *hcl.Block, into *T) bool {
	l, body := layoutOf(into), bodyOf(b)
	if !e.keys(b, l) || !e.enabled(b) {
		return false
	}
	if len(body.Blocks) > 0 {
		_, rest, _ := body.PartialContent(&hcl.BodySchema{Attributes: everyBlock})
		return e.add(gohcl.DecodeBody(rest, e.scope, into))
	}
	sound, target := true, reflect.ValueOf(into).Elem()
	for name, attr := range body.Attributes {
		if i, own := l.fields[name]; own {
			sound = e.add(assign(attr.Expr, e.scope, target.Field(i).Addr().Interface())) && sound
		}
	}
	return sound
}

// is reports whether a value can be used as it stands. For all others, HCL's own code converts or objects.
func is(kind cty.Type, value cty.Value) bool {
	return value.Type().IsPrimitiveType() && value.Type() == kind && value.IsKnown() && !value.IsNull()
}

// assign is gohcl.DecodeExpression, with a short way for values that need no conversion. An empty list gives nil.
func assign(expr hcl.Expression, scope *hcl.EvalContext, pointer any) hcl.Diagnostics {
	value, diags := expr.Value(scope)
	if diags.HasErrors() {
		return diags
	}
	switch into := pointer.(type) {
	case *string:
		if is(cty.String, value) {
			*into = value.AsString()
			return nil
		}
	case *bool:
		if is(cty.Bool, value) {
			*into = value.True()
			return nil
		}
	case *[]string:
		if kind := value.Type(); (kind.IsTupleType() || kind.IsListType()) && value.IsKnown() && !value.IsNull() {
			if items := value.AsValueSlice(); !slices.ContainsFunc(items, func(v cty.Value) bool { return !is(cty.String, v) }) {
				*into = append([]string(nil), texts(items)...)
				return nil
			}
		}
	}
	return gohcl.DecodeExpression(literal(value, expr), nil, pointer)
}

// attribute decodes an attribute if it is there, and returns its place.
func attribute[T any](attrs hcl.Attributes, name string, scope *hcl.EvalContext, into *T, p *problems) (at hcl.Range) {
	if attr := attrs[name]; attr != nil {
		p.add(assign(attr.Expr, scope, into))
		at = attr.Range
	}
	return at
}

// each reads a block once, or once for every member of its for_each.
func (e evaluation) each(b *hcl.Block, read func(evaluation, *hcl.Block)) {
	attr := bodyOf(b).Attributes["for_each"]
	if attr == nil {
		read(e, b)
		return
	}
	members, diags := attr.Expr.Value(e.scope)
	if !e.add(diags) || !members.IsKnown() {
		return
	}
	if members.IsNull() || !members.CanIterateElements() {
		e.errorf(attr.SrcRange, "for_each takes a list or a map.")
		return
	}
	e.scope = e.scope.NewChild()
	for rest := members.ElementIterator(); rest.Next(); {
		key, value := rest.Element()
		e.scope.Variables = map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
		read(e, b)
	}
}
