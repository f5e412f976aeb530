package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/table"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

func rollbackCommand() *cobra.Command {
	var (
		to      string
		gallery publish.Gallery
		inAzure *bool
		list    bool
	)
	cmd := &cobra.Command{
		Use:   "rollback FOLDER|--azure GROUP/GALLERY/IMAGE",
		Short: "Return a folder or a gallery to the image that it held before",
		Example: "  hpcimage rollback output/debian-13\n  hpcimage rollback output/debian-13 --list\n  hpcimage rollback output/debian-13 --to 4\n" +
			"  hpcimage rollback --azure images/hpc/debian-13 --to 1.3.0",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if *inAzure {
				return rollbackGallery(cmd, gallery, args[0], to, list)
			}
			folder := publish.Folder(args[0])
			if list {
				return listFolder(cmd, folder)
			}
			version, _ := strconv.Atoi(to)
			if cmd.Flag("to").Changed && version < 1 {
				return exit.With(exit.Usage, fmt.Errorf("%s is not a version: they count from 1", to))
			}
			p, err := folder.Rollback(cmd.Context(), version)
			if err != nil {
				return err
			}
			return show(cmd, p, "rolled back, and "+p.Summary(args[0])+"\n")
		},
	}
	f := cmd.Flags()
	f.StringVar(&to, "to", "", "the `version` to return to (default, in a folder: the image before the current one)")
	f.BoolVar(&list, "list", false, "list the versions, and change nothing")
	jsonFlag(cmd, "the result")
	cmd.MarkFlagsMutuallyExclusive("to", "list")
	inAzure = azureFlags(cmd, "withdraw the gallery's versions above --to", func(f *pflag.FlagSet) { loginFlags(f, &gallery.Settings) })
	return cmd
}

func rollbackGallery(cmd *cobra.Command, gallery publish.Gallery, definition, to string, list bool) error {
	image, err := azure.ParseImageID(definition)
	if err != nil {
		return err
	}
	if list {
		return listGallery(cmd, gallery, image)
	}
	if to == "" {
		// With a default, a rollback that is run again after a kill could go back twice.
		return exit.With(exit.Usage, errors.New("a gallery needs --to\nSee its versions with --list."))
	}
	number, err := azure.ParseNumber(to)
	if err != nil {
		return err
	}
	latest, err := gallery.Rollback(cmd.Context(), azure.VersionID{Image: image, Number: number}, progress(cmd))
	if err != nil {
		return err
	}
	return show(cmd, latest, latest.String())
}

func listGallery(cmd *cobra.Command, gallery publish.Gallery, image azure.ImageID) error {
	versions, err := gallery.Versions(cmd.Context(), image, progress(cmd))
	if err != nil {
		return err
	}
	rows := []string{"VERSION\tSTATE\tLEVEL\tBUILD"}
	for _, v := range versions {
		if v.Latest {
			v.Standing = "latest"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", v.Version, v.Standing, v.Level, v.BuildID))
	}
	return show(cmd, versions, table.Align(rows))
}

func listFolder(cmd *cobra.Command, folder publish.Folder) error {
	h, err := folder.History()
	switch {
	case err != nil:
		return err
	case h.Current.Version == 0 && len(h.Kept) == 0:
		return exit.With(exit.Usage, fmt.Errorf("nothing has been published to %s", folder))
	}
	rows := []string{"VERSION\tSTATE\tPUBLISHED\tLEVEL\tBUILD"}
	row := func(p publish.Publication, state string) {
		rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s", p.Version, state, p.Published.Format(time.RFC3339), p.Level, p.BuildID))
	}
	if h.Current.Version > 0 {
		row(h.Current, "current")
	}
	for _, p := range h.Kept {
		if slices.Contains(h.Withdrawn, p.SHA256) {
			row(p, "withdrawn")
		} else {
			row(p, "kept")
		}
	}
	return show(cmd, h, table.Align(rows))
}
