package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/table"
	"github.com/hpcimage/packer-plugin-hpc/publish/folder"
)

func rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback FOLDER",
		Short:   "Return a folder or a gallery to the image that it held before",
		Example: "  hpcimage rollback output/debian-13\n  hpcimage rollback output/debian-13 --list\n  hpcimage rollback output/debian-13 --to 4",
		Args:    cobra.ExactArgs(1),
	}
	to := cmd.Flags().String("to", "", "the `version` to return to (default, in a folder: the image before the current one)")
	list := cmd.Flags().Bool("list", false, "list the versions, and change nothing")
	jsonFlag(cmd, "the result")
	cmd.MarkFlagsMutuallyExclusive("to", "list")
	inCloud := addClouds(cmd, cloud.rollback)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		destination, chosen := inCloud(args)
		if !chosen {
			destination = folder.Destination{Dir: args[0]}
		}
		if *list {
			versions, err := destination.List(cmd.Context())
			if err != nil {
				return err
			}
			return show(cmd, versions, table.Align(versions.Rows()))
		}
		// An empty value is an unset shell variable, and must not turn into the default.
		if *to == "" && cmd.Flag("to").Changed {
			return exit.With(exit.Usage, errors.New("--to is empty\nSee the versions with --list."))
		}
		current, err := destination.Withdraw(cmd.Context(), *to)
		if err != nil {
			return err
		}
		return show(cmd, current, current.Summary()+"\n")
	}
	return cmd
}
