package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/tree"
	"github.com/hpcimage/packer-plugin-hpc/lock"
)

func fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "fetch STACK",
		Short:   "Download and verify all that a stack's lock names, so that a build needs no network",
		Example: "  hpcimage fetch stack.hcl\n  hpcimage fetch stack.hcl --cache /media/usb/cache",
		Args:    cobra.ExactArgs(1),
	}
	request := lockFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, dir, err := request(args[0])
		if err != nil {
			return err
		}
		pinned, err := lock.Pin(cmd.Context(), r)
		if err != nil {
			return err
		}
		if err := tree.Fetch(cmd.Context(), pinned, reporter(cmd)); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "All %d files are in %s\n", len(pinned.Variant.Files), dir)
		return err
	}
	return cmd
}
