// Package assembly applies a locked plan to a tree of cached layers on this host.
package assembly

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/builder/local/chroot"
	"github.com/hpcimage/packer-plugin-hpc/builder/local/layers"
	"github.com/hpcimage/packer-plugin-hpc/internal/probebin"
	"github.com/hpcimage/packer-plugin-hpc/internal/slots"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/provisioners"
)

// Options are the same for every step.
type Options struct {
	Cache   cache.Dir
	NoCache bool
	// Say names each step, Note shows progress within it, and Log takes the output of every command.
	Say, Note func(string)
	Log       io.Writer
}

// Assembly is a tree in the making.
type Assembly struct {
	Options
	Layers *layers.Stack
	// Probe is hpcprobe's executable.
	Probe []byte

	pinned lock.Pinned
	files  *fetcher
}

// Start finds out in a moment what would otherwise stop a build after minutes. needs names more host programs, with their packages.
func Start(ctx context.Context, o Options, needs map[string]string) (a *Assembly, err error) {
	if err := checkHost(needs); err != nil {
		return nil, err
	}
	a = &Assembly{Options: o}
	if a.Probe, err = probebin.Bytes(); err != nil {
		return nil, err
	}
	if a.Layers, err = layers.New(ctx, string(o.Cache), !o.NoCache); err != nil {
		return nil, fmt.Errorf("preparing the cache: %w\nName a cache folder that you can write.", err)
	}
	if err := a.Layers.Probe(); err != nil {
		o.Say(fmt.Sprintf("Steps will not be cached (%v). For faster rebuilds, put the cache on ext4, XFS or Btrfs.", err))
	}
	if err := os.WriteFile(a.probePath(), a.Probe, 0o755); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

func (a *Assembly) probePath() string { return filepath.Join(a.Layers.Scratch(), "hpcprobe") }

// Close stops the downloads, and removes all but the cached layers.
func (a *Assembly) Close() error {
	if a.files != nil {
		a.files.stop()
	}
	return a.Layers.Close()
}

// Apply stacks a layer for each step, and calls around with the work of each. A second call goes on from the step that failed.
func (a *Assembly) Apply(ctx context.Context, pinned lock.Pinned, steps []provisioners.Step, around func(name string, work func() error) error) error {
	specs := make([]layers.Spec, len(steps))
	var needed []lock.File
	parent := ""
	for i, step := range steps {
		specs[i] = layers.Spec{Parent: parent, Name: step.Name, Inputs: step.Inputs()}
		if step.Compiles() {
			specs[i].Within = provisioners.ModuleFolders
		}
		parent = specs[i].Key()
		if !a.Layers.Has(specs[i]) {
			needed = append(needed, step.Files()...)
		}
	}
	if a.files != nil {
		a.files.stop()
	}
	a.pinned, a.files = pinned, startFetcher(ctx, pinned, needed, a.Note)
	for i := a.Layers.Height(); i < len(steps); i++ {
		if err := around(steps[i].Name, func() error { return a.addLayer(ctx, steps[i], specs[i]) }); err != nil {
			return err
		}
	}
	return nil
}

func (a *Assembly) addLayer(ctx context.Context, step provisioners.Step, spec layers.Spec) error {
	waiting := func() { a.Say("Waiting for another build that is making " + step.Name) }
	cached := true
	err := a.Layers.Add(ctx, spec, waiting, func(tree, reason string) error {
		cached = false
		if reason != "" {
			reason = " (" + reason + ")"
		}
		a.Say("Applying " + step.Name + reason)
		if err := a.files.await(ctx, step.Files()); err != nil {
			return err
		}
		release, err := a.TakeTurn(ctx, step.Compiles())
		if err != nil {
			return err
		}
		defer release()
		if spec.Parent == "" {
			if err := a.bootstrap(ctx, tree, step.Files()); err != nil {
				return fmt.Errorf("bootstrapping: %w", err)
			}
		}
		if err := a.Provisioner(tree).Apply(ctx, step); err != nil || !step.Compiles() {
			return err
		}
		return a.checkModules(ctx, tree, step.Recipe)
	})
	if err == nil && cached {
		a.Say("Reusing " + step.Name + " from the cache")
	}
	return err
}

// TakeTurn waits until the machine has room for another build's work.
func (a *Assembly) TakeTurn(ctx context.Context, compiles bool) (release func(), err error) {
	if compiles {
		return slots.TakeCompiler(ctx, func() { a.Note("Waiting for another build to finish compiling") })
	}
	return slots.Take(ctx, func() { a.Note("Waiting for a free core") })
}

// Provisioner works on the tree, with no network.
func (a *Assembly) Provisioner(tree string) provisioners.Provisioner {
	p := provisioners.Provisioner{Machine: chroot.Tree{Dir: tree}, OS: a.pinned.Plan.OS, Fetch: a.files.get, Say: a.Note, Log: a.Log}
	if a.pinned.Plan.Base != nil {
		p.Companions = a.pinned.Companions
	}
	return p
}
