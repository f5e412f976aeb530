package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	steps "github.com/hpcimage/packer-plugin-hpc/internal/progress"
	"github.com/hpcimage/packer-plugin-hpc/lock"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// pairs is a flag that is given as NAME=VALUE, any number of times. Unlike pflag's own, it leaves commas alone.
type pairs map[string]string

func (p pairs) String() string { return "" }
func (p pairs) Type() string   { return "NAME=VALUE" }

func (p pairs) Set(text string) error {
	name, value, err := cutPair(text)
	p[name] = value
	return err
}

func cutPair(text string) (name, value string, err error) {
	name, value, found := strings.Cut(text, "=")
	if !found || name == "" {
		err = errors.New("write it as NAME=VALUE")
	}
	return name, value, err
}

func varFlag(cmd *cobra.Command) pairs {
	vars := pairs{}
	cmd.Flags().Var(vars, "var", "set a variable of the stack")
	return vars
}

func cacheFlag(cmd *cobra.Command) func() (cache.Dir, error) {
	named := cmd.Flags().String("cache", "", "the cache's folder (default $HPCIMAGE_CACHE, else ~/.cache/hpcimage)")
	return func() (cache.Dir, error) { return cache.Find(*named) }
}

// lockFlags gives a command what is needed to resolve a stack.
func lockFlags(cmd *cobra.Command) func(stack string) (lock.Request, cache.Dir, error) {
	vars, findCache, mirrors := varFlag(cmd), cacheFlag(cmd), pairs{}
	cmd.Flags().Var(mirrors, "mirror", "give a repository's address, as in debian=https://mirror.example/debian")
	return func(path string) (lock.Request, cache.Dir, error) {
		stack, err := recipes.Load(path)
		if err != nil {
			return lock.Request{}, "", err
		}
		dir, err := findCache()
		return lock.Request{Stack: stack, Vars: vars, Mirrors: mirrors, Store: dir.Downloads(), Say: progress(cmd)}, dir, err
	}
}

// reporter shows steps on the terminal.
func reporter(cmd *cobra.Command) *steps.Reporter { return &steps.Reporter{Show: progress(cmd)} }
