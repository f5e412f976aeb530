package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

// trial is the validation of one gallery version.
type trial struct {
	Target
	job       *validate.Job
	client    *azure.Client
	candidate candidate.Candidate
	id        azure.VersionID
	// known is false while the version is another builder's, and not yet tagged as the candidate.
	known bool
}

// course is what one VM size has to show, and where it can be had.
type course struct {
	target        string
	require, most report.Level
	profile       *manifest.Profile
	// orders has one for each zone of each region, in the order of preference. Reasons explain the regions without any.
	orders  []azure.Order
	reasons []error
}

// Plan implements validate.Target. The CPU size comes first, and then each GPU size.
func (a *Target) Plan(ctx context.Context, job *validate.Job) (sites []validate.Site, err error) {
	if job.Candidate == nil {
		return nil, exit.With(exit.Usage, fmt.Errorf("%s is not a candidate, so it is in no gallery\nGive the candidate's folder.", job.Disk))
	}
	t := &trial{Target: a.WithDefaults(), job: job, candidate: *job.Candidate}
	courses, err := t.plan(ctx)
	if err == nil {
		err = t.begin(ctx, courses)
	}
	if err != nil {
		return nil, err
	}
	*job.Candidate = t.candidate
	for _, c := range courses {
		sites = append(sites, validate.Site{
			Name: c.target, Require: c.require, Devices: c.profile, Stored: t.stored,
			Try: func(ctx context.Context, gate validate.Gate) (validate.Evidence, error) { return t.try(ctx, gate, c) },
		})
	}
	return sites, nil
}

// plan reads all that there is to know before the first VM is made.
func (a *trial) plan(ctx context.Context) (courses []course, err error) {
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
	if a.client, err = azure.Connect(a.Settings, a.id.Image.Subscription, a.job.Progress); err != nil {
		return nil, err
	}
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
		courses[len(courses)-1].require = a.job.Require
	}
	return courses, nil
}

func (a *trial) planSize(ctx context.Context, o azure.Order, name string, locations []string, listed bool) (course, error) {
	c := course{target: candidate.AzureTarget + name, require: report.Booted, most: report.Booted}
	if listed {
		c.most, c.profile, o.Reservation = report.GPU, a.job.Devices, a.CapacityReservationGroupID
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
		if c.most == report.GPU && a.job.Require == report.Fabric {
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
	if c.most == report.GPU && a.job.Require.Reaches(report.GPU) {
		c.require = a.job.Require
	}
	if listed && c.profile == nil && c.orders != nil {
		c.profile = a.defaultProfile(c.orders[0].Size)
	}
	return c, nil
}

// defaultProfile takes the size's from the manifest, or else what Azure says of it.
func (a *trial) defaultProfile(size azure.Size) *manifest.Profile {
	if known, ok := manifest.FindSize(a.job.Manifest.Expect.Sizes, size.Name); ok {
		return &known.Profile
	}
	profile := manifest.Profile{GPUs: size.GPUs}
	if size.RDMA {
		profile.LinkLayer = "InfiniBand"
	}
	return &profile
}
