package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// sweepList is what a sweep has found. It removes what has no reason to be kept.
type sweepList struct {
	Candidates []candidate.Old  `json:"candidates"`
	Azure      []azure.Leftover `json:"azure"`
}

func sweepCommand() *cobra.Command {
	var (
		settings       azure.Settings
		group          string
		days           uint
		abandoned, yes bool
	)
	cmd := &cobra.Command{
		Use:   "sweep [FOLDER...]",
		Short: "Show old candidates and expired Azure resources, and remove them",
		Long: "Show the old candidates in the folders, what failed and killed builds have left there and, with --azure, our expired resources. With --yes, then remove them.\n\n" +
			"A gallery version that was ever published, or that awaits approval, is never removed.",
		Example: "  hpcimage sweep output/candidates\n  hpcimage sweep --azure --yes",
	}
	inAzure := azureFlags(cmd, "look in the Azure subscription", func(f *pflag.FlagSet) {
		f.StringVar(&group, "resource-group", "", "look in this `group` alone")
		f.BoolVar(&abandoned, "abandoned", false, "do not wait for the expiry of what this host's ended processes have left")
		loginFlags(f, &settings)
	})
	cmd.RunE = func(cmd *cobra.Command, folders []string) (err error) {
		if len(folders) == 0 && !*inAzure {
			return exit.With(exit.Usage, errors.New("name a folder of candidates, such as output/candidates, or --azure"))
		}
		list := sweepList{[]candidate.Old{}, []azure.Leftover{}}
		for _, folder := range folders {
			old, err := candidate.Survey(folder, time.Now().AddDate(0, 0, -int(days)))
			if err != nil {
				return err
			}
			list.Candidates = append(list.Candidates, old...)
		}
		var client *azure.Client
		if *inAzure {
			if client, err = azure.Connect(settings, "", progress(cmd)); err != nil {
				return err
			}
			found, err := client.Survey(cmd.Context(), group, abandoned)
			if err != nil {
				return err
			}
			list.Azure = append(list.Azure, found...)
		}
		if err = show(cmd, list, list.describe(yes)); err != nil || !yes {
			return err
		}
		for _, old := range list.Candidates {
			err = errors.Join(err, old.Remove())
		}
		if client != nil {
			err = errors.Join(err, client.Sweep(cmd.Context(), list.Azure))
		}
		return err
	}
	f := cmd.Flags()
	f.UintVar(&days, "days", 14, "how many days a local candidate stays after its last change")
	f.BoolVar(&yes, "yes", false, "remove what is shown")
	jsonFlag(cmd, "the list")
	return cmd
}

func (l sweepList) describe(removing bool) string {
	out := &strings.Builder{}
	count := 0
	row := func(name, kept string) {
		if kept != "" {
			fmt.Fprintf(out, "keep    %s: %s\n", name, kept)
			return
		}
		count++
		fmt.Fprintf(out, "remove  %s\n", name)
	}
	for _, old := range l.Candidates {
		row(old.Dir, old.Kept)
	}
	for _, leftover := range l.Azure {
		row(leftover.ID, leftover.Kept)
	}
	if count == 0 {
		fmt.Fprintln(out, "There is nothing to remove.")
	} else if !removing {
		fmt.Fprintf(out, "Nothing was removed. Add --yes to remove these %d.\n", count)
	}
	return out.String()
}
