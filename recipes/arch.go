package recipes

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/hpcimage/packer-plugin-hpc/internal/arch"
)

// archValue is what recipes read as arch.
func archValue(a arch.Arch) cty.Value {
	kind, _ := gocty.ImpliedType(a)
	value, _ := gocty.ToCtyValue(a, kind) // a struct of strings always converts
	return value
}

// Machine gives the other names of the plan's architecture.
func (p Plan) Machine() arch.Arch {
	found, _ := arch.Find(p.Arch) // planning has refused any other
	return found
}
