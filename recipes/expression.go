package recipes

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// shortCircuit makes &&, || and ?: evaluate only the side that decides, so that has("cuda") can guard use.cuda.
// HCL itself evaluates both.
func shortCircuit(body *hclsyntax.Body) {
	for _, attr := range body.Attributes {
		rewrite(&attr.Expr)
	}
	for _, block := range body.Blocks {
		shortCircuit(block.Body)
	}
}

func rewrite(exprs ...*hclsyntax.Expression) {
	each := func(parts []hclsyntax.Expression) {
		for i := range parts {
			rewrite(&parts[i])
		}
	}
	for _, expr := range exprs {
		switch e := (*expr).(type) {
		case *hclsyntax.ParenthesesExpr:
			rewrite(&e.Expression)
		case *hclsyntax.TemplateExpr:
			each(e.Parts)
		case *hclsyntax.TemplateWrapExpr:
			rewrite(&e.Wrapped)
		case *hclsyntax.TupleConsExpr:
			each(e.Exprs)
		case *hclsyntax.ObjectConsExpr:
			for i := range e.Items {
				rewrite(&e.Items[i].ValueExpr)
			}
		case *hclsyntax.IndexExpr:
			rewrite(&e.Collection, &e.Key)
		case *hclsyntax.RelativeTraversalExpr:
			rewrite(&e.Source)
		case *hclsyntax.ForExpr:
			rewrite(&e.CollExpr, &e.KeyExpr, &e.ValExpr, &e.CondExpr)
		case *hclsyntax.FunctionCallExpr:
			each(e.Args)
		case *hclsyntax.UnaryOpExpr:
			rewrite(&e.Val)
		case *hclsyntax.ConditionalExpr:
			rewrite(&e.Condition, &e.TrueResult, &e.FalseResult)
			*expr = conditional{e}
		case *hclsyntax.BinaryOpExpr:
			if rewrite(&e.LHS, &e.RHS); e.Op == hclsyntax.OpLogicalAnd || e.Op == hclsyntax.OpLogicalOr {
				*expr = logical{e}
			}
		}
	}
}

func literal(value cty.Value, from hcl.Expression) hclsyntax.Expression {
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: from.Range()}
}

type conditional struct{ *hclsyntax.ConditionalExpr }

func (e conditional) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	condition, diags := e.Condition.Value(scope)
	switch {
	case diags.HasErrors():
		return cty.DynamicVal, diags
	case condition.RawEquals(cty.True):
		return e.TrueResult.Value(scope)
	case condition.RawEquals(cty.False):
		return e.FalseResult.Value(scope)
	}
	rest := *e.ConditionalExpr
	rest.Condition = literal(condition, e.Condition)
	return rest.Value(scope)
}

type logical struct{ *hclsyntax.BinaryOpExpr }

func (e logical) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	left, diags := e.LHS.Value(scope)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	} else if left.RawEquals(cty.BoolVal(e.Op == hclsyntax.OpLogicalOr)) {
		return left, nil
	}
	rest := *e.BinaryOpExpr
	rest.LHS = literal(left, e.LHS)
	return rest.Value(scope)
}
