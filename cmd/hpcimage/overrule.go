package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

func overruleCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "overrule CANDIDATE CHECK --reason TEXT",
		Short: "Let a candidate be published although a check has blamed it",
		Long: "Let a candidate be published although a check has blamed it. The failure and the reason are published with the image.\n\n" +
			"Overruling is no pass: a check that the level needs still has to pass in the target's latest run.",
		Example: "  hpcimage overrule output/candidates/debian-13 units --reason nfs-was-down-on-gpu1",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := candidate.Load(args[0])
			if err != nil {
				return err
			}
			faults, err := validate.Overrule(cmd.Context(), c, args[1], reason)
			if err != nil {
				return err
			}
			text := ""
			for _, f := range faults {
				text += fmt.Sprintf("overruled %s on %s (%s)\n", f.ID, f.Target, f.Cause)
			}
			return show(cmd, faults, text)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why the failure does not speak against the image, as `text` for those who get it")
	_ = cmd.MarkFlagRequired("reason") // it fails only for a flag that is not there
	jsonFlag(cmd, "the overruled failures")
	return cmd
}
