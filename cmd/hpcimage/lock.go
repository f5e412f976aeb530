package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/lock"
)

func lockCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lock STACK",
		Short: "Resolve a stack to the newest files that it allows, and record them beside it",
		Example: "  hpcimage lock templates/local/debian-13.hcl\n  hpcimage lock stack.hcl --update kernel\n  hpcimage lock stack.hcl --check\n" +
			"  hpcimage lock stack.hcl --mirror debian=https://mirror.example/debian",
		Args: cobra.ExactArgs(1),
	}
	request := lockFlags(cmd)
	update := cmd.Flags().StringSlice("update", nil, "move only this `RECIPE`, and what it must")
	check := cmd.Flags().Bool("check", false, "change nothing, use no network, and exit with 1 if the lock is stale or missing")
	cmd.MarkFlagsMutuallyExclusive("check", "update")
	jsonFlag(cmd, "the resolved variant")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, _, err := request(args[0])
		if err != nil {
			return err
		}
		if *check {
			return checkLock(cmd, r)
		}
		r.Update, r.Renew = *update, len(*update) == 0
		pinned, err := lock.Pin(cmd.Context(), r)
		if err != nil {
			return err
		}
		return show(cmd, pinned.Variant, describeLock(pinned))
	}
	return cmd
}

func checkLock(cmd *cobra.Command, r lock.Request) error {
	variant, lacking, err := lock.Check(r)
	if err != nil {
		return err
	}
	if lacking != nil {
		r.Say("This release's catalog also needs " + strings.Join(lacking, ", ") + ". The next build or fetch adds that to the lock, and moves nothing else.")
	}
	return show(cmd, variant, fmt.Sprintf("%s is fresh: it pins %d files\n", lock.PathFor(r.Stack.Path), len(variant.Files)))
}

func describeLock(p lock.Pinned) string {
	var b strings.Builder
	for _, step := range p.Plan.Steps {
		count, size := 0, int64(0)
		for _, f := range p.Variant.Files {
			if f.Step == step.Recipe {
				count, size = count+1, size+f.Size
			}
		}
		if count > 0 {
			fmt.Fprintf(&b, "%-16s %-12s %4d files %5d MB\n", step.Recipe, p.Variant.Versions[step.Recipe], count, size/1e6)
		}
	}
	for _, name := range p.Variant.Absent {
		fmt.Fprintf(&b, "left out: %s, which is optional and not on offer at this version\n", name)
	}
	for _, f := range p.Variant.Files {
		if f.FirstSeen {
			fmt.Fprintf(&b, "no published checksum: %s, pinned as first downloaded\n", f.Name)
		}
	}
	if p.Before.Files != nil {
		for _, change := range lock.Changes(p.Before.Files, p.Variant.Files) {
			fmt.Fprintln(&b, change)
		}
	}
	return b.String()
}
