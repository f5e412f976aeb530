//go:generate go tool packer-sdc mapstructure-to-hcl2 -type Gallery

package publish

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/stored"
)

// Gallery publishes to the Azure Compute Gallery that a candidate is in. docs/azure.md explains the attributes.
type Gallery struct {
	azure.Settings `mapstructure:",squash"`

	ReplicationRegions []string `mapstructure:"replication_regions"`
	ReplicaCount       int      `mapstructure:"replica_count"`
}

// Check reports every mistake in the settings. It calls nobody.
func (g Gallery) Check() (err error) {
	if g.ReplicaCount < 0 || g.ReplicaCount > 100 {
		err = exit.With(exit.Usage, fmt.Errorf("replica_count is %d, and can be 1 to 100", g.ReplicaCount))
	}
	return errors.Join(g.Settings.Check(), err)
}

// GalleryVersion says how a version stands.
type GalleryVersion struct {
	ID       string       `json:"id"`
	Version  string       `json:"version"`
	Standing string       `json:"standing"`
	Latest   bool         `json:"latest"`
	BuildID  string       `json:"build_id,omitempty"`
	Level    report.Level `json:"level,omitempty"`
	Regions  []string     `json:"regions"`
}

func describe(v azure.Version, latest bool) GalleryVersion {
	return GalleryVersion{v.ID.String(), v.ID.Number.String(), v.Standing(), latest, v.Tags[azure.TagBuild], report.Level(v.Tags[azure.TagLevel]), v.Regions()}
}

// Summary is one line about a version that has become the latest.
func (v GalleryVersion) Summary() string {
	text := fmt.Sprintf("%s is latest in %s, at level %s", v.ID, strings.Join(v.Regions, ", "), cmp.Or(v.Level, "unknown"))
	if !v.Level.Reaches(report.GPU) {
		text += "; GPU RDMA was not shown to work"
	}
	return text
}

func (v GalleryVersion) String() string { return v.Summary() + "\n" }

// Publish makes the candidate's version the latest, if its evidence meets the policy. It changes only regions, tags
// and exclusion, and each step is skipped when it has been done, so it can be run again.
func (g Gallery) Publish(ctx context.Context, c candidate.Candidate, policy Policy, say func(string)) (GalleryVersion, error) {
	if err := g.Check(); err != nil {
		return GalleryVersion{}, err
	}
	c, done, err := c.Use(ctx)
	if err != nil {
		return GalleryVersion{}, Refusal(c, err)
	}
	defer done()
	if _, err := policy.judgeVersion(c); err != nil {
		return GalleryVersion{}, Refusal(c, err)
	}
	id, err := azure.ParseVersionID(c.Azure.Version)
	if err != nil {
		return GalleryVersion{}, Refusal(c, err)
	}
	client, err := azure.Connect(g.Settings, id.Image.Subscription, say)
	if err != nil {
		return GalleryVersion{}, Refusal(c, err)
	}
	if err := g.replicate(ctx, client, c, id, policy); err != nil {
		return GalleryVersion{}, Refusal(c, err)
	}
	v, err := promote(ctx, client, c, id, policy)
	if err != nil {
		return GalleryVersion{}, fmt.Errorf("%w\nThe candidate is kept in %s. `hpcimage publish --azure` goes on from here.", err, c.Dir)
	}
	// This lets a sweep remove the candidate's folder one day, and is not worth failing for.
	if _, err := c.Update(ctx, func(latest *candidate.Candidate) {
		if latest.Azure != nil && latest.Azure.Version == c.Azure.Version {
			latest.Azure.Published = true
		}
	}); err != nil {
		say(fmt.Sprintf("The candidate could not be marked as published: %v", err))
	}
	return describe(v, true), nil
}

// judgeVersion wants that very version to have booted on Azure, whatever else the disk has shown elsewhere.
func (p Policy) judgeVersion(c candidate.Candidate) (Evidence, error) {
	if c.Azure == nil {
		return Evidence{}, exit.With(exit.Usage, errors.New("the candidate is in no gallery\nRun hpc-upload or `hpcimage upload` first."))
	}
	onAzure := func(target string) bool { return strings.HasPrefix(target, candidate.AzureTarget) }
	tried := slices.DeleteFunc(targets(c.Reports), func(target string) bool { return !onAzure(target) })
	if len(tried) == 0 {
		return Evidence{}, exit.With(exit.Incomplete, fmt.Errorf("%s has not been booted on Azure", c.Azure.Version))
	}
	sizes := slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(c.Azure.Targets)), tried...))))
	if len(p.Targets) == 0 {
		if p.Targets = slices.DeleteFunc(slices.Clone(sizes), func(target string) bool { return cannotShowGPU(c, target) }); len(p.Targets) == 0 {
			p.Targets = sizes
		}
	} else if sizes = slices.DeleteFunc(slices.Clone(p.Targets), func(target string) bool { return !onAzure(target) }); len(sizes) == 0 {
		sizes = tried
	}
	evidence, err := p.Judge(c)
	if err == nil {
		_, err = Policy{Require: report.Booted, Targets: sizes}.Judge(c)
	}
	return evidence, err
}

func cannotShowGPU(c candidate.Candidate, target string) bool {
	return c.Azure != nil && c.Azure.Targets[target] == report.Booted
}

// promotable reads the version, and refuses what would not end with it as the latest.
func promotable(ctx context.Context, client *azure.Client, c candidate.Candidate, id azure.VersionID, policy Policy) (azure.Version, error) {
	v, err := client.Settled(ctx, id)
	switch {
	case err != nil:
		return v, err
	case !v.Holds(c):
		return v, exit.With(exit.Image, fmt.Errorf("%s is not the version that was validated: it is tagged as build %q, and the candidate is build %s",
			id.Short(), v.Tags[azure.TagBuild], c.BuildID))
	case v.Tags[azure.TagState] == azure.Withdrawn:
		return v, exit.With(exit.Usage, fmt.Errorf("%s was rolled back, and stays withdrawn\nBuild a new version.", id.Short()))
	case v.Tags.HasOtherFaults(c), v.Tags[azure.TagState] == azure.Rejected && c.Faults() == nil:
		// This copy of the candidate may be older than the validation that found the fault.
		return v, exit.With(exit.Image, fmt.Errorf("a validation of %s found the image at fault, and this copy of the candidate lacks its report", id.Short()))
	}
	versions, err := client.Versions(ctx, id.Image)
	if !policy.Reinstate && slices.ContainsFunc(versions, func(other azure.Version) bool {
		return other.Tags[azure.TagState] == azure.Withdrawn && other.Holds(c)
	}) && v.Tags[azure.TagPublished] == "" {
		return v, withdrawn(c, id.Image.Name)
	}
	if latest, ok := azure.Latest(versions); ok && latest.ID.Number.Compare(id.Number) > 0 {
		err = exit.With(exit.Usage, fmt.Errorf("the higher version %s would still be latest, and not %s\nBuild with a higher image_version.", latest.ID.Number, id.Number))
	}
	return v, err
}

// replicate finishes in every region before any offers the version, so that they never disagree about the latest.
func (g Gallery) replicate(ctx context.Context, client *azure.Client, c candidate.Candidate, id azure.VersionID, policy Policy) error {
	unlock, err := client.LockImage(ctx, id.Image)
	if err != nil {
		return err
	}
	v, err := promotable(ctx, client, c, id, policy)
	if err == nil && v.Tags[azure.TagPublished] == "" {
		v, err = client.Change(ctx, v, azure.Change{Tags: func(tags azure.Tags) { tags.SetState(azure.Validated, client.Now()) }})
	}
	// Replication takes hours, and a rollback must not wait for it.
	unlock()
	if err != nil {
		return err
	}
	regions := []string{v.Location}
	for _, name := range g.ReplicationRegions {
		regions = append(regions, azure.Region(name))
	}
	_, err = client.Change(ctx, v, azure.Change{AddRegions: regions, Replicas: g.ReplicaCount})
	return err
}

func promote(ctx context.Context, client *azure.Client, c candidate.Candidate, id azure.VersionID, policy Policy) (azure.Version, error) {
	unlock, err := client.LockImage(ctx, id.Image)
	if err != nil {
		return azure.Version{}, err
	}
	defer unlock()
	// Replication may have taken hours, in which a failure may have been stored.
	if c, err = c.Latest(); err != nil {
		return azure.Version{}, err
	}
	e, err := policy.judgeVersion(c)
	if err != nil {
		return azure.Version{}, err
	}
	reports, err := stored.Encode(e.Reports, "")
	if err != nil {
		return azure.Version{}, err
	}
	v, err := promotable(ctx, client, c, id, policy)
	if err != nil {
		return v, err
	}
	// One request carries both, so the version is never latest without its level.
	v, err = client.Change(ctx, v, azure.Change{Exclude: new(false), Tags: func(tags azure.Tags) {
		tags.SetState(azure.Published, client.Now())
		tags.SetOverruled(e.Overruled)
		tags[azure.TagPublished] = cmp.Or(tags[azure.TagPublished], client.Now().Format(time.RFC3339))
		tags[azure.TagLevel], tags[azure.TagEvidence] = string(e.Lowest.Level), fmt.Sprintf("%x", sha256.Sum256(reports))
	}})
	if err != nil {
		return v, err
	}
	return v, confirmLatest(ctx, client, v)
}

// confirmLatest asks the gallery, since another host may have been at work too.
func confirmLatest(ctx context.Context, client *azure.Client, v azure.Version) error {
	versions, err := client.Versions(ctx, v.ID.Image)
	if err != nil {
		return err
	}
	if latest, _ := azure.Latest(versions); latest.ID.Number.Compare(v.ID.Number) > 0 {
		return fmt.Errorf("the higher version %s is latest, and not %s", latest.ID.Number, v.ID.Number)
	}
	if !slices.Equal(v.Offered(), v.Regions()) {
		return fmt.Errorf("Azure shows %s as offered only in %q", v.ID.Short(), v.Offered())
	}
	return nil
}
