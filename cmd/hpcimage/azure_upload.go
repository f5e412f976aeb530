package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
)

func uploadCommand() *cobra.Command {
	var (
		u     azure.Upload
		force bool
	)
	cmd := &cobra.Command{
		Use:     "upload CANDIDATE GROUP/GALLERY/IMAGE",
		Short:   "Make a candidate's disk an Azure gallery version that is excluded from latest",
		Example: "  hpcimage upload output/candidates/debian-13 images/hpc/debian-13 --image-version 1.4.0",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := azure.ParseImageID(args[1])
			if err != nil {
				return err
			}
			g := &u.Gallery
			g.Subscription, g.ResourceGroup, g.GalleryName, g.ImageName = id.Subscription, id.Group, id.Gallery, id.Name
			c, err := candidate.Load(args[0])
			if err != nil {
				return err
			}
			if c, err = u.Run(cmd.Context(), c, force, progress(cmd)); err != nil {
				return err
			}
			return show(cmd, c.Azure, fmt.Sprintln(c.Azure.Version))
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&u.Gallery.ImageVersion, "image-version", "", "the version's `number` (default: the date and time)")
	f.BoolVar(&force, "force", false, "replace a version of that number that never passed, and go past one that did")
	f.StringVar(&u.Location, "location", "", "the `region` to upload to (default: the definition's)")
	f.StringVar(&u.StorageAccountType, "storage-account-type", "", "the replicas' `storage`, such as Standard_ZRS")
	f.StringVar(&u.UEFIKeys.PK, "uefi-pk", "", "a certificate `file` for the firmware's platform key")
	f.StringArrayVar(&u.UEFIKeys.KEK, "uefi-kek", nil, "a certificate `file` for its KEK; repeatable")
	f.StringArrayVar(&u.UEFIKeys.DB, "uefi-db", nil, "a certificate `file` that it trusts; repeatable")
	f.StringArrayVar(&u.UEFIKeys.DBX, "uefi-dbx", nil, "a certificate `file` that it refuses; repeatable")
	workspaceFlags(f, &u.Workspace)
	loginFlags(f, &u.Settings)
	jsonFlag(cmd, "the version")
	return cmd
}
