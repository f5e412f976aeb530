package recipes

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

func readNodeKey(block *hcl.Block, p *problems) manifest.NodeKey {
	key := manifest.NodeKey{Name: block.Labels[0]}
	if !p.add(gohcl.DecodeBody(block.Body, nil, &key)) {
		return key
	}
	p.shapes(block.DefRange, key.Before, unitName)
	for _, path := range key.Paths {
		if p.shape(block.DefRange, path, unitPath) {
			p.path(block.DefRange, path)
		}
	}
	return key
}

// readSecrets reads what the stack means to bake in, and picks the keys that each node makes for itself.
func (p *planner) readSecrets() {
	at := attribute(p.stack.settings, "secrets", p.scope, &p.plan.Secrets, &p.problems)
	for _, path := range p.plan.Secrets {
		if strings.ContainsAny(path, "*?") {
			p.errorf(at, "%q is a pattern. Name each file, or the folder that holds them.", path)
		} else {
			p.path(at, path)
		}
	}
	// A key that a recipe writes is the site's own. Sealing must not swap it for another, so inspection asks for its name.
	ours := func(path string) bool {
		_, written := p.written[path]
		return written || slices.ContainsFunc(p.plan.Secrets, func(named string) bool { return strings.HasPrefix(path+"/", named+"/") })
	}
	keys := p.stack.catalog.nodeKeys
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if key := keys[name]; len(key.Paths) > 0 && !slices.ContainsFunc(key.Paths, ours) {
			p.plan.NodeKeys = append(p.plan.NodeKeys, key)
		}
	}
}
