package main

import (
	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/publish"
	"github.com/hpcimage/packer-plugin-hpc/publish/folder"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish CANDIDATE FOLDER",
		Short: "Make a candidate the image in a folder, or the latest in its gallery, if its evidence suffices",
		Example: "  hpcimage publish output/candidates/debian-13 /srv/images/debian-13\n" +
			"  hpcimage publish output/candidates/debian-13 output/debian-13 --require booted",
	}
	var policy publish.Policy
	f := cmd.Flags()
	f.StringVar((*string)(&policy.Require), "require", string(publish.DefaultLevel), "the `level` that the evidence must reach")
	f.StringArrayVar(&policy.Targets, "target", nil, "a `target` that must reach it; repeatable (default: each with real hardware, else qemu)")
	f.BoolVar(&policy.Reinstate, "reinstate", false, "publish it even if a rollback has withdrawn it")
	keep := f.Int("keep", folder.DefaultKeep, "how many earlier versions to keep for a rollback")
	jsonFlag(cmd, "what was published")
	inCloud := addClouds(cmd, cloud.publishing)
	for _, c := range clouds {
		cmd.MarkFlagsMutuallyExclusive(c.name(), "keep")
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if _, chosen := inCloud(args); chosen {
			return cobra.ExactArgs(1)(cmd, args)
		}
		return cobra.ExactArgs(2)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := candidate.Load(args[0])
		if err != nil {
			return err
		}
		destination, chosen := inCloud(args)
		if !chosen {
			destination = folder.Destination{Dir: args[1], Keep: *keep}
		}
		published, err := publish.To(cmd.Context(), destination, c, policy)
		if err != nil {
			return err
		}
		return show(cmd, published, published.Summary()+"\n")
	}
	return cmd
}
