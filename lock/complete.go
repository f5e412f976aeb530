package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hpcimage/packer-plugin-hpc/lock/solver"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

const parallelDownloads = 6

// complete adds to a fresh variant what a newer catalog needs, and moves nothing. If that is nothing, it needs no network.
func (r resolver) complete(ctx context.Context) (Variant, error) {
	lacking := r.lacking()
	if lacking != nil {
		r.say("This release's catalog also needs " + strings.Join(lacking, ", ") + ". Adding that to the lock, and moving nothing else")
	}
	v, err := r.completed(ctx)
	if err != nil && lacking != nil && ctx.Err() == nil {
		return Variant{}, fmt.Errorf("adding %s to the lock: %w\nIf the mirror has nothing that goes with the locked packages, let them move: %s --update %s",
			strings.Join(lacking, ", "), err, r.Renew, strings.Join(slices.Sorted(maps.Keys(r.lackingByStep())), " --update "))
	}
	if err != nil {
		return Variant{}, err
	}
	for _, change := range Changes(r.Before.Files, v.Files) {
		r.say("The lock follows the catalog: " + change.String())
	}
	return v, nil
}

func (r resolver) completed(ctx context.Context) (v Variant, err error) {
	v = r.Before
	downloads, err := r.downloads(ctx)
	if err != nil {
		return v, err
	}
	archives, absent, err := r.conda(ctx)
	if err != nil {
		return v, err
	}
	format := PackageFormat(r.Plan.OS)
	packages := slices.DeleteFunc(slices.Clone(v.Files), func(f File) bool { return f.Format != format })
	more, misplaced := r.fit(packages)
	if more || r.lacksKey() {
		if v.Keys, err = r.keys(ctx); err != nil {
			return v, err
		}
		r.Variant.Keys = v.Keys
	}
	if r.hold, r.offline = true, !more; more || misplaced {
		if packages, err = r.around(ctx, packages, downloads); err != nil {
			return v, err
		}
	}
	v.Files = slices.Concat(packages, archives, slices.DeleteFunc(downloads, func(f File) bool { return f.Format != Archive }))
	v.Added = map[string]time.Time{}
	maps.Copy(v.Added, r.Before.Added)
	for _, f := range v.Files {
		if !slices.ContainsFunc(r.Before.Files, func(old File) bool { return old.SHA256 == f.SHA256 }) {
			v.Added[f.SHA256] = now()
		}
	}
	v.Absent, v.Versions = absent, map[string]string{}
	for _, step := range r.Plan.Steps {
		if version := cmp.Or(r.Before.Versions[step.Recipe], exactVersion(step, r.Plan.OS, v.Files)); version != "" {
			v.Versions[step.Recipe] = version
		}
	}
	return r.finish(v)
}

// sameAs reports whether two variants pin the same things for the same steps.
func (v Variant) sameAs(other Variant) bool {
	return slices.Equal(v.Files, other.Files) && slices.Equal(v.Absent, other.Absent) &&
		slices.EqualFunc(v.Keys, other.Keys, func(a, b Key) bool { return a.Repository == b.Repository && a.Armoured == b.Armoured })
}

// lacking names what the plan asks for and the lock does not have.
func (p Pinned) lacking() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(p.lackingByStep()))...))))
}

func (p Pinned) lackingByStep() map[string][]string {
	r, lacking := resolver{Pinned: p, keep: true}, map[string][]string{}
	for _, step := range p.Plan.Steps {
		need := func(format, name string) {
			if _, kept := r.kept(step.Recipe, format, name, ""); !kept {
				lacking[step.Recipe] = append(lacking[step.Recipe], name)
			}
		}
		for _, name := range packageNames(step) {
			need(PackageFormat(p.Plan.OS), name)
		}
		for _, want := range step.Downloads {
			need(formatOf(want), want.Name)
		}
		for _, want := range step.Conda {
			if !r.staysAbsent(step.Recipe, want) {
				need(Conda, want.Name)
			}
		}
	}
	return lacking
}

// packageNames lists what a step names to the package manager.
func packageNames(step recipes.Step) (names []string) {
	for _, want := range step.Packages {
		names = append(names, want.Names...)
	}
	for _, want := range step.Downloads {
		if want.Prefix == "" {
			names = append(names, want.Name)
		}
	}
	return names
}

func (r resolver) lacksKey() bool {
	return slices.ContainsFunc(r.Repositories(), func(repository recipes.Repository) bool { return repository.KeyPath != "" && repository.Key == "" })
}

// fit tells whether the plan names more packages than the locked ones, and whether one of those would be installed too late or never.
func (r resolver) fit(packages []File) (more, misplaced bool) {
	order, places, last := r.order(), map[string]int{}, 0
	for _, f := range packages {
		misplaced = misplaced || !r.installs(f.Step) || order[f.Step] < last
		places[f.Name], last = order[f.Step], order[f.Step]
	}
	for i, step := range r.Plan.Steps {
		for _, name := range packageNames(step) {
			place, locked := places[name]
			more, misplaced = more || !locked, misplaced || place > i
		}
	}
	return more, misplaced
}

func (r resolver) installs(recipe string) bool {
	return slices.ContainsFunc(r.Plan.Steps, func(step recipes.Step) bool { return step.Recipe == recipe && packageNames(step) != nil })
}

// around solves the plan around the locked packages. The solver reads their own files, since a mirror drops old versions from its index.
func (r resolver) around(ctx context.Context, locked, downloads []File) ([]File, error) {
	r.say(fmt.Sprintf("Reading the %d locked packages", len(locked)))
	if err := r.fetchAll(ctx, locked); err != nil {
		return nil, err
	}
	byName, named, last := map[string]File{}, map[string]bool{}, ""
	for _, step := range r.Plan.Steps {
		for _, name := range packageNames(step) {
			named[name], last = true, step.Recipe
		}
	}
	var loose []File
	for _, f := range locked {
		if byName[f.Name] = f; !r.installs(f.Step) {
			f.Step = last
		}
		loose = append(loose, f)
	}
	for _, f := range downloads {
		// One that has gone to another step is asked for there.
		if f.Format != Archive {
			loose = append(slices.DeleteFunc(loose, func(old File) bool { return old.Name == f.Name }), f)
		}
	}
	r.Plan.Steps = stepsAround(r.Plan.Steps, byName)
	for gone := []File(nil); ; {
		files, kernel, err := r.packages(ctx, loose)
		var unmet *solver.Unmet
		if errors.As(err, &unmet) {
			if more := inTheWay(unmet.Reasons, loose, gone, named); more != nil {
				gone, loose = append(gone, more...), slices.DeleteFunc(loose, func(f File) bool { return slices.Contains(more, f) })
				continue
			}
		}
		if err == nil && kernel != r.Before.Kernel {
			err = fmt.Errorf("the kernel would move from %s to %s", r.Before.Kernel, kernel)
		}
		if err != nil {
			return nil, err
		}
		return unmoved(files, byName)
	}
}

func (r resolver) fetchAll(ctx context.Context, files []File) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelDownloads)
	for _, f := range files {
		group.Go(func() error {
			_, err := r.Fetch(ctx, f)
			return err
		})
	}
	return group.Wait()
}

// stepsAround asks for locked packages at no version, whichever the catalog names now. New ones take the version of a locked one beside them.
func stepsAround(steps []recipes.Step, locked map[string]File) []recipes.Step {
	steps = slices.Clone(steps)
	for i, step := range steps {
		steps[i].Packages = nil
		for _, want := range step.Packages {
			old := slices.DeleteFunc(slices.Clone(want.Names), func(name string) bool { return locked[name].Name == "" })
			if want.Names = slices.DeleteFunc(slices.Clone(want.Names), func(name string) bool { return locked[name].Name != "" }); len(old) > 0 {
				steps[i].Packages = append(steps[i].Packages, recipes.Packages{Names: old})
			}
			if len(want.Names) == 0 {
				continue
			}
			if want.Version != nil && len(old) > 0 {
				version := solver.Upstream(locked[old[0]].Version)
				want.Names, want.Version, want.Build = append(old[:1:1], want.Names...), &version, ""
			}
			steps[i].Packages = append(steps[i].Packages, want)
		}
	}
	return steps
}

var clash = regexp.MustCompile(`\b(Conflicts:|Breaks:|conflicts with|obsoletes) `)

// inTheWay finds locked packages that no recipe names any more and that clash with a new one, such as their own successor,
// and those that need one that is gone already.
func inTheWay(reasons string, locked, gone []File, named map[string]bool) (found []File) {
	for line := range strings.Lines(reasons) {
		mentions := func(f File) bool {
			return slices.ContainsFunc(strings.Fields(line), func(word string) bool { return word == f.Name || strings.HasPrefix(word, f.Name+"-"+f.Version+".") })
		}
		if clash.MatchString(line) || slices.ContainsFunc(gone, mentions) {
			found = append(found, slices.DeleteFunc(slices.Clone(locked), func(f File) bool { return named[f.Name] || !mentions(f) })...)
		}
	}
	return found
}

// unmoved gives locked packages their own entries back, at the steps that the solver has found for them.
func unmoved(files []File, locked map[string]File) ([]File, error) {
	for i, f := range files {
		old, was := locked[f.Name]
		if was && old.SHA256 != f.SHA256 {
			return nil, fmt.Errorf("%s would move from %s to %s", f.Name, old.Version, f.Version)
		}
		if old.Step = f.Step; was {
			files[i] = old
		}
	}
	return files, nil
}
