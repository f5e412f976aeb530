package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// sweepList is what a sweep has found. It removes what has no reason to be kept.
type sweepList struct {
	// byPlace is what --json prints.
	byPlace  map[string]json.RawMessage
	text     string
	count    int
	removals []func() error
}

// survey adds what a cloud has to the list.
type survey func(*sweepList) error

// note adds one place's findings. The row of one is its name, and the reason why it is kept if it is.
func note[T any](l *sweepList, place string, found []T, row func(T) (name, kept string), remove func() error) (err error) {
	for _, item := range found {
		if name, kept := row(item); kept != "" {
			l.text += fmt.Sprintf("keep    %s: %s\n", name, kept)
		} else {
			l.text, l.count = l.text+fmt.Sprintf("remove  %s\n", name), l.count+1
		}
	}
	l.removals = append(l.removals, remove)
	l.byPlace[place], err = json.Marshal(append([]T{}, found...))
	return err
}

func sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "sweep [FOLDER...]",
		Short:   "Show old candidates and a cloud's expired resources, and remove them",
		Long:    "Show the old candidates in the folders, what failed and killed builds have left there and, with a cloud's flag, our expired resources. With --yes, then remove them.",
		Example: "  hpcimage sweep output/candidates",
	}
	days := cmd.Flags().Uint("days", 14, "how many days a local candidate stays after its last change")
	yes := cmd.Flags().Bool("yes", false, "remove what is shown")
	jsonFlag(cmd, "the list")
	inCloud := addClouds(cmd, cloud.sweeping)
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		list := sweepList{byPlace: map[string]json.RawMessage{}}
		choices := "a folder of candidates, such as output/candidates"
		for _, c := range clouds {
			list.byPlace[c.name()], choices = json.RawMessage("[]"), choices+", or --"+c.name()
		}
		look, chosen := inCloud(folders)
		if len(folders) == 0 && !chosen {
			return exit.With(exit.Usage, errors.New("name "+choices))
		}
		err := list.addCandidates(folders, time.Now().AddDate(0, 0, -int(*days)))
		if err == nil && chosen {
			err = look(&list)
		}
		if err != nil {
			return err
		}
		if list.count == 0 {
			list.text += "There is nothing to remove.\n"
		} else if !*yes {
			list.text += fmt.Sprintf("Nothing was removed. Add --yes to remove these %d.\n", list.count)
		}
		if err = show(cmd, list.byPlace, list.text); err != nil || !*yes {
			return err
		}
		for _, remove := range list.removals {
			err = errors.Join(err, remove())
		}
		return err
	}
	return cmd
}

func (l *sweepList) addCandidates(folders []string, before time.Time) error {
	var found []candidate.Old
	for _, dir := range folders {
		old, err := candidate.Survey(dir, before)
		if err != nil {
			return err
		}
		found = append(found, old...)
	}
	return note(l, "candidates", found, func(old candidate.Old) (string, string) { return old.Dir, old.Kept }, func() (err error) {
		for _, old := range found {
			err = errors.Join(err, old.Remove())
		}
		return err
	})
}
