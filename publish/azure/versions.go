package azure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/publish"
)

// Version says how a version stands.
type Version struct {
	ID       string       `json:"id"`
	Version  string       `json:"version"`
	Standing string       `json:"standing"`
	Latest   bool         `json:"latest"`
	BuildID  string       `json:"build_id,omitempty"`
	Level    report.Level `json:"level,omitempty"`
	Regions  []string     `json:"regions"`
}

func describe(v azure.Version, latest bool) Version {
	return Version{v.ID.String(), v.ID.Number.String(), v.Standing(), latest, v.Tags[azure.TagBuild], report.Level(v.Tags[azure.TagLevel]), v.Regions()}
}

// Summary implements publish.Version.
func (v Version) Summary() string {
	return fmt.Sprintf("%s is latest in %s, at level %s", v.ID, strings.Join(v.Regions, ", "), cmp.Or(v.Level, "unknown")) + publish.Caveat(v.Level)
}

// Files implements publish.Version.
func (Version) Files() []string { return nil }

// Versions are an image's, highest first.
type Versions []Version

// Rows implements publish.Listing.
func (all Versions) Rows() []string {
	rows := []string{"VERSION\tSTATE\tLEVEL\tBUILD"}
	for _, v := range all {
		if v.Latest {
			v.Standing = "latest"
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", v.Version, v.Standing, v.Level, v.BuildID))
	}
	return rows
}

// List implements publish.Destination.
func (d Destination) List(ctx context.Context) (publish.Listing, error) {
	client, image, err := d.connect()
	if err != nil {
		return nil, err
	}
	versions, err := client.Versions(ctx, image)
	latest, ok := azure.Latest(versions)
	described := Versions{}
	for _, v := range slices.Backward(versions) {
		described = append(described, describe(v, ok && v.ID == latest.ID))
	}
	return described, err
}

func (d Destination) connect() (client *azure.Client, image azure.ImageID, err error) {
	if image, err = azure.ParseImageID(d.Definition); err != nil {
		return nil, image, err
	}
	if client, err = azure.Connect(d.Settings, image.Subscription, d.Say); err == nil {
		image.Subscription = cmp.Or(image.Subscription, client.Subscription)
	}
	return client, image, err
}
