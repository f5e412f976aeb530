// Package azhpc turns the versions.json of Azure's azhpc-images into a stack.
package azhpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/dotted"
	"github.com/hpcimage/packer-plugin-hpc/internal/textfile"
)

// node is an object of versions.json. Pins and further levels stand side by side in one, so only the key tells what a member is.
type node map[string]json.RawMessage

func read(name string, from io.Reader) (node, error) {
	data, err := textfile.Read(name, from)
	if err != nil {
		return nil, err
	}
	var root node
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(data, &root); {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("%s:%d: %w\nGive the versions.json at the top of azhpc-images.", name, 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	case err != nil:
		return nil, fmt.Errorf("%s:1: this is not an object of components\nGive the versions.json at the top of azhpc-images.", name)
	}
	return root, nil
}

// at returns nil where the path does not lead to an object.
func (n node) at(path ...string) node {
	for _, key := range path {
		var child node
		if json.Unmarshal(n[key], &child) != nil {
			return nil
		}
		n = child
	}
	return n
}

// text also takes a number, in its own spelling, since 12.10 is not 12.1.
func (n node) text(key string) string {
	var text string
	if json.Unmarshal(n[key], &text) != nil {
		var number json.Number
		if json.Unmarshal(n[key], &number) == nil {
			text = number.String()
		}
	}
	return strings.TrimSpace(text)
}

func (n node) keys() []string { return slices.Sorted(maps.Keys(n)) }

// distributions lists the keys that the file has for an OS. EL's have the minor release, as in almalinux9.8, and the newest comes first.
func (n node) distributions(system string) []string {
	want := strings.ReplaceAll(system, "-", "")
	var found []string
	for _, component := range n.keys() {
		for _, key := range n.at(component).keys() {
			if key == want || strings.HasPrefix(key, want+".") {
				found = append(found, key)
			}
		}
	}
	version := func(key string) string { return strings.TrimLeft(key, "abcdefghijklmnopqrstuvwxyz") }
	slices.SortStableFunc(found, func(a, b string) int { return dotted.Compare(version(b), version(a)) })
	return slices.Compact(found)
}

// target is what azhpc looks a pin up by.
type target struct{ distribution, gpu string }

// pin finds a component's entry as azhpc's own scripts do, from the most specific place to the least.
func (n node) pin(component string, t target) node {
	system := n.at(component, t.distribution)
	machine := system.at("x86_64", "azure_vm_regular")
	byGPU := slices.ContainsFunc(machine.keys(), func(key string) bool {
		return key == "default" || strings.HasPrefix(key, "nvidia_") || strings.HasPrefix(key, "amd_")
	})
	places := []node{machine.at(t.gpu), machine.at("default"), machine, system.at("x86_64"), system, n.at(component, "common")}
	if byGPU {
		places[2] = nil
	}
	// Older files have no level for the architecture.
	if system["version"] == nil && system["driver"] == nil {
		places[4] = nil
	}
	for _, place := range places {
		if place != nil {
			return place
		}
	}
	return nil
}
