package main

import (
	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/publish/diff"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "diff BEFORE AFTER",
		Short:   "Show what changed between two stacks, locks, candidates or published images, as Markdown",
		Example: "  hpcimage diff output/debian-13 output/candidates/debian-13\n  hpcimage diff old.lock.json stack.lock.json --var ucx=1.20.1",
		Args:    cobra.ExactArgs(2),
	}
	vars := varFlag(cmd)
	jsonFlag(cmd, "the changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		before, err := diff.Read(args[0], vars)
		if err != nil {
			return err
		}
		after, err := diff.Read(args[1], vars)
		if err != nil {
			return err
		}
		changes := diff.Between(before, after)
		return show(cmd, changes, changes.String())
	}
	return cmd
}
