package validate_test

import (
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest"
	"github.com/hpcimage/packer-plugin-hpc/validate/nodes"
)

func TestMistakesInOptions(t *testing.T) {
	at := func(addresses ...string) nodes.Target { return nodes.Target{Addresses: addresses} }
	for says, o := range map[string]validate.Options{
		"not a level":        {Target: guest.Target{}, Require: "gpus"},
		"one node or two":    {Target: at("a", "b", "c")},
		"one for each":       {Target: nodes.Target{Addresses: []string{"a", "b"}, PeerHosts: []string{"c"}}},
		"needs a node":       {Target: nodes.Target{KeyFile: "key"}},
		"an emulated CPU":    {Target: guest.Target{Emulate: true, PassThrough: []string{"17:00.0"}}},
		"limits cannot be":   {Target: guest.Target{}, BootTimeout: -1},
		"memory cannot be":   {Target: guest.Target{CPUs: -1}},
		"[USER@]HOST[:PORT]": {Target: at("a:b")},
		"takes no password":  {Target: at("me:hunter2@a")},
	} {
		if err := o.Check(); exit.Of(err) != exit.Usage || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestTheSettingsChooseOneTarget(t *testing.T) {
	shaped, node := guest.Target{CPUs: 2}, nodes.Target{Addresses: []string{"a"}}
	for want, targets := range map[string][]validate.Target{
		"a guest": {guest.Target{}, nodes.Target{}},
		"nodes":   {guest.Target{}, node, nodes.Target{}},
		"the settings of a guest do not go with those of nodes": {shaped, node},
		"the settings of nodes do not go with those of a guest": {guest.Target{}, node, shaped},
	} {
		chosen, err := validate.Choose(targets[0], targets[1:]...)
		if err == nil && chosen.Kind() != want || err != nil && (err.Error() != want || exit.Of(err) != exit.Usage) {
			t.Errorf("want %q, got %v, %v", want, chosen, err)
		}
	}
}
