package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

func publishCommand() *cobra.Command {
	var (
		policy  publish.Policy
		keep    int
		gallery publish.Gallery
		inAzure *bool
	)
	cmd := &cobra.Command{
		Use:   "publish CANDIDATE FOLDER|--azure",
		Short: "Make a candidate the image in a folder, or the latest in its gallery, if its evidence suffices",
		Example: "  hpcimage publish output/candidates/debian-13 /srv/images/debian-13\n" +
			"  hpcimage publish output/candidates/debian-13 output/debian-13 --require booted\n" +
			"  hpcimage publish output/candidates/debian-13 --azure --region westus3 --region swedencentral",
		Args: func(cmd *cobra.Command, args []string) error {
			if *inAzure {
				return cobra.ExactArgs(1)(cmd, args)
			}
			return cobra.ExactArgs(2)(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := candidate.Load(args[0])
			if err != nil {
				return err
			}
			if *inAzure {
				published, err := gallery.Publish(cmd.Context(), c, policy, progress(cmd))
				if err != nil {
					return err
				}
				return show(cmd, published, published.String())
			}
			published, err := publish.Folder(args[1]).Publish(cmd.Context(), c, policy, keep)
			if err != nil {
				return err
			}
			return show(cmd, published, published.Summary(args[1])+"\n")
		},
	}
	f := cmd.Flags()
	f.StringVar((*string)(&policy.Require), "require", string(publish.DefaultLevel), "the `level` that the evidence must reach")
	f.StringArrayVar(&policy.Targets, "target", nil, "a `target` that must reach it; repeatable (default: each with real hardware, else qemu)")
	f.BoolVar(&policy.Reinstate, "reinstate", false, "publish it even if a rollback has withdrawn it")
	f.IntVar(&keep, "keep", publish.DefaultKeep, "how many earlier versions to keep for a rollback")
	jsonFlag(cmd, "what was published")
	inAzure = azureFlags(cmd, "make the candidate's gallery version the latest", func(f *pflag.FlagSet) {
		f.StringArrayVar(&gallery.ReplicationRegions, "region", nil, "a `region` to replicate to first; repeatable")
		f.IntVar(&gallery.ReplicaCount, "replicas", 0, "how many replicas each of those regions gets")
		loginFlags(f, &gallery.Settings)
	})
	cmd.MarkFlagsMutuallyExclusive("azure", "keep")
	return cmd
}
