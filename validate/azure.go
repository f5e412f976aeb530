package validate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

// azureTrial is the validation of one gallery version.
type azureTrial struct {
	trial
	Azure
	client    *azure.Client
	candidate candidate.Candidate
	promises  manifest.Manifest
	id        azure.VersionID
	// known is false while the version is another builder's, and not yet tagged as the candidate.
	known bool
}

// course is what one VM size has to show, and where it can be had.
type course struct {
	target        string
	require, most report.Level
	profile       []byte
	// orders has one for each zone of each region, in the order of preference. Reasons explain the regions without any.
	orders  []azure.Order
	reasons []error
}

// onAzure tries the CPU size, then each GPU size, and stores a report for each. It returns the first that did not
// pass, or else the last.
func (t trial) onAzure(ctx context.Context, c candidate.Candidate, m manifest.Manifest) (candidate.Candidate, report.Report, error) {
	a := &azureTrial{trial: t, Azure: t.Azure.withDefaults(), candidate: c, promises: m}
	courses, err := a.plan(ctx)
	if err == nil {
		err = a.begin(ctx, courses)
	}
	if err != nil {
		return c, report.Report{}, err
	}
	var decisive report.Report
	for i, course := range courses {
		began := time.Now()
		r, err := a.try(ctx, course)
		if r.Schema != 0 {
			err = errors.Join(err, a.keep(ctx, r, began))
		}
		if err != nil {
			return a.candidate, report.Report{}, err
		}
		t.Progress(fmt.Sprintf("%s: %s, at level %s", course.target, r.Verdict, r.Level))
		badImage := exit.Of(r.Err()) == exit.Image
		if decisive.Schema == 0 || decisive.Verdict == report.Passed || badImage {
			decisive = r
		}
		if badImage || i == 0 && r.Verdict != report.Passed {
			break
		}
	}
	return a.candidate, decisive, nil
}

// plan reads all that there is to know before the first VM is made.
func (a *azureTrial) plan(ctx context.Context) (courses []course, err error) {
	version := a.GalleryVersion
	switch c := a.candidate; {
	case c.Azure != nil:
		version = cmp.Or(version, c.Azure.Version)
	case version == "" || c.Disk.File != "":
		return nil, exit.With(exit.Usage, fmt.Errorf("the candidate in %s is in no gallery\n"+
			"If it has a disk, run hpc-upload or `hpcimage upload`. If another builder made it, name its gallery version.", c.Dir))
	}
	if a.id, err = azure.ParseVersionID(version); err != nil {
		return nil, err
	}
	if a.client, err = azure.Connect(a.Settings, a.id.Image.Subscription, a.Progress); err != nil {
		return nil, err
	}
	a.Progress = a.client.Say
	a.client.Reclaim(ctx)
	definition, err := a.client.Definition(ctx, a.id.Image)
	if err != nil {
		return nil, err
	}
	if a.id.Image = definition.ID; a.candidate.Azure == nil {
		a.candidate.SetAzure(a.id.String())
	} else if !strings.EqualFold(a.candidate.Azure.Version, a.id.String()) {
		return nil, exit.With(exit.Usage, fmt.Errorf("the candidate is %s, not %s", a.candidate.Azure.Version, a.id))
	} else {
		a.known = true
	}
	v, err := a.untried(ctx)
	if err != nil {
		return nil, err
	}
	locations := []string{v.Location}
	if a.Locations != nil {
		locations = nil
	}
	for _, name := range a.Locations {
		locations = append(locations, azure.Region(name))
	}
	for _, location := range locations {
		if err := a.client.CheckPlace(ctx, a.Workspace, a.Network, location); err != nil {
			return nil, err
		}
	}
	base := a.order(definition.Source(a.id.Number), v.HasUEFIKeys)
	for i, size := range append([]string{a.VMSize}, a.GPUVMSizes...) {
		c, err := a.planSize(ctx, base, size, locations, i > 0)
		if err != nil {
			return nil, err
		}
		courses = append(courses, c)
	}
	if !slices.ContainsFunc(courses, func(c course) bool { return c.most == report.GPU }) {
		// So that a level which none of them can show is missed.
		courses[len(courses)-1].require = a.Require
	}
	return courses, nil
}

// untried reads the version, and refuses one that is not the candidate's or that fleets can already get.
func (a *azureTrial) untried(ctx context.Context) (azure.Version, error) {
	v, err := a.client.Settled(ctx, a.id)
	name, foreign := a.id.Short(), !a.known && v.Tags[azure.TagBuild] == ""
	switch {
	case err != nil:
		return v, err
	case v.Offered() != nil:
		err = fmt.Errorf("%s is not excluded from latest in %s, so no validation could keep it from anybody\n"+
			"With azure-arm, set shared_gallery_image_version_exclude_from_latest = true.", name, strings.Join(v.Offered(), ", "))
	case !foreign && !v.Holds(a.candidate):
		err = fmt.Errorf("%s is not this candidate: it is tagged as build %q, and the candidate is build %s", name, v.Tags[azure.TagBuild], a.candidate.BuildID)
	case v.Tags[azure.TagState] == azure.Withdrawn:
		err = fmt.Errorf("%s was rolled back, and stays withdrawn\nBuild a new version.", name)
	case v.Shallow:
		err = fmt.Errorf("%s has shallow replication, so it could never be published\nCreate it with full replication.", name)
	}
	return v, exit.With(exit.Usage, err)
}

func (a *azureTrial) planSize(ctx context.Context, o azure.Order, name string, locations []string, listed bool) (course, error) {
	c := course{target: candidate.AzureTarget + name, require: report.Booted, most: report.Booted}
	if listed {
		c.most, c.profile, o.Reservation = report.GPU, a.profile, a.CapacityReservationGroupID
	}
	if o.Reservation != "" {
		o.Spot = nil
	}
	for _, location := range locations {
		size, err := a.client.Size(ctx, location, name)
		if errors.Is(err, azure.ErrNoCapacity) {
			c.reasons = append(c.reasons, err)
			continue
		}
		// Without InfiniBand, an accelerated NIC would be the only RDMA device, and it carries no such traffic.
		o.Size, o.Accelerated, o.Consoles = size, size.RDMA, []string{""}
		if err = cmp.Or(err, o.Check()); err != nil {
			return c, err
		}
		if !listed && size.GPUs > 0 {
			return c, exit.With(exit.Usage, fmt.Errorf("vm_size is %s, which has GPUs\nName a CPU size there, and this one in gpu_vm_sizes.", name))
		}
		if size.GPUs == 0 || !size.RDMA {
			c.most = report.Booted
		}
		zones := size.Zones
		if listed && len(a.AvailabilityZones) > 0 {
			zones = slices.DeleteFunc(slices.Clone(a.AvailabilityZones), func(z string) bool { return !slices.Contains(size.Zones, z) })
		} else if zones == nil || o.Reservation != "" {
			zones = []string{""}
		}
		if c.most == report.GPU && a.Require == report.Fabric {
			// An availability set lies in no zone, and takes no Spot VM.
			o.Consoles, o.Spot, zones = []string{"", ""}, nil, []string{""}
		}
		for _, o.Zone = range zones {
			c.orders = append(c.orders, o)
		}
		if len(zones) == 0 {
			c.reasons = append(c.reasons, fmt.Errorf("%s offers %s in none of the zones %s", location, name, strings.Join(a.AvailabilityZones, ", ")))
		}
	}
	if c.most == report.GPU && a.Require.Reaches(report.GPU) {
		c.require = a.Require
	}
	if listed && c.profile == nil && c.orders != nil {
		return c, a.defaultProfile(&c)
	}
	return c, nil
}

// defaultProfile takes the size's from the manifest, or else what Azure says of it.
func (a *azureTrial) defaultProfile(c *course) (err error) {
	size := c.orders[0].Size
	profile := manifest.Profile{GPUs: size.GPUs}
	if size.RDMA {
		profile.LinkLayer = "InfiniBand"
	}
	if known, ok := manifest.FindSize(a.promises.Expect.Sizes, size.Name); ok {
		profile = known.Profile
	}
	c.profile, err = json.Marshal(profile)
	return err
}

// begin notes what is about to be asked, and keeps a sweep off the version meanwhile.
func (a *azureTrial) begin(ctx context.Context, courses []course) error {
	err := a.retag(ctx, func(tags azure.Tags) {
		maps.Copy(tags, azure.Identity(a.candidate))
		tags.SetState(cmp.Or(tags[azure.TagState], azure.Candidate), a.client.Now())
	})
	if err != nil {
		return err
	}
	a.known = true
	a.candidate, err = a.candidate.Update(ctx, func(c *candidate.Candidate) {
		if c.Azure == nil || c.Azure.Version != a.candidate.Azure.Version {
			c.SetAzure(a.candidate.Azure.Version)
		}
		if c.Azure.Targets == nil {
			c.Azure.Targets = map[string]report.Level{}
		}
		for _, course := range courses {
			c.Azure.Targets[course.target] = course.most
		}
	})
	return err
}

// keep stores a report, and tells a sweep whether anybody may yet want the version.
func (a *azureTrial) keep(ctx context.Context, r report.Report, began time.Time) (err error) {
	if a.candidate, err = store(ctx, a.candidate, r, began); err != nil {
		return err
	}
	barred := a.candidate.Barred() != nil
	if !barred && r.Verdict != report.Passed {
		return nil
	}
	return a.retag(ctx, func(tags azure.Tags) {
		if tags[azure.TagPublished] != "" {
			return
		}
		state := azure.Validated
		if tags.AddFaults(a.candidate); barred || tags.HasOtherFaults(a.candidate) {
			state = azure.Rejected
		}
		tags.SetState(state, a.client.Now())
	})
}

func (a *azureTrial) retag(ctx context.Context, edit func(azure.Tags)) error {
	unlock, err := a.client.LockImage(ctx, a.id.Image)
	if err != nil {
		return err
	}
	defer unlock()
	v, err := a.untried(ctx)
	if err == nil {
		_, err = a.client.Change(ctx, v, azure.Change{Tags: edit})
	}
	return err
}

// replicate takes no lock: it may last hours, and a rollback must not wait for it.
func (a *azureTrial) replicate(ctx context.Context, region string) error {
	v, err := a.untried(ctx)
	if err == nil {
		_, err = a.client.Change(ctx, v, azure.Change{AddRegions: []string{region}})
	}
	return err
}
