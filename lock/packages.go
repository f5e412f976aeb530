package lock

import (
	"context"
	"fmt"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/lock/apt"
	"github.com/hpcimage/packer-plugin-hpc/lock/dnf"
	"github.com/hpcimage/packer-plugin-hpc/lock/solver"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// PackageFormat is that of the files that an OS's package manager installs.
func PackageFormat(os recipes.OS) string {
	if os.Packaging == "dnf" {
		return RPM
	}
	return Deb
}

// packages has the OS's package manager solve the plan, together with those of the downloads that are packages.
func (r resolver) packages(ctx context.Context, downloads []File) (files []File, kernel string, err error) {
	format := PackageFormat(r.Plan.OS)
	fileOf := func(p solver.Package) File {
		return File{
			Step: p.Step, Format: format, Name: p.Name, Version: p.Version, Repository: p.Repository, Path: p.Path, Size: p.Size, SHA256: p.SHA256,
			FirstSeen: slices.ContainsFunc(downloads, func(f File) bool { return f.FirstSeen && f.SHA256 == p.SHA256 }),
		}
	}
	request := solver.Request{Steps: r.Plan.Steps, Keep: map[string]string{}, Move: r.move, Extra: r.extra, Hold: r.hold}
	request.Fetch = func(p solver.Package) (string, error) { return r.Fetch(ctx, fileOf(p)) }
	for _, f := range downloads {
		if f.Format == format {
			request.Loose = append(request.Loose, solver.Package{Step: f.Step, Name: f.Name, Repository: f.Repository, Path: f.Path, Size: f.Size, SHA256: f.SHA256})
		}
	}
	for _, f := range r.Before.Files {
		if r.keep && f.Format == format {
			request.Keep[f.Name] = f.Version
		}
	}
	solve := r.apt
	if format == RPM {
		solve = r.dnf
	}
	packages, kernel, err := solve(ctx, request)
	for _, p := range packages {
		files = append(files, fileOf(p))
	}
	return files, kernel, err
}

func (r resolver) apt(ctx context.Context, request solver.Request) (packages []solver.Package, kernel string, err error) {
	sources, err := sourcesOf[apt.Source](ctx, r)
	if err != nil {
		return nil, "", err
	}
	if packages, err = apt.Solve(ctx, apt.Request{Request: request, Arch: r.Plan.Arch, Sources: sources}); err != nil {
		return nil, "", err
	}
	kernel, err = apt.Kernel(packages)
	return packages, kernel, err
}

func (r resolver) dnf(ctx context.Context, request solver.Request) (packages []solver.Package, kernel string, err error) {
	sources, err := sourcesOf[dnf.Source](ctx, r)
	if err != nil {
		return nil, "", err
	}
	if packages, err = dnf.Solve(ctx, dnf.Request{Request: request, Release: r.Plan.OS.Version, Arch: r.Plan.Machine().RPM, Sources: sources}); err != nil {
		return nil, "", err
	}
	i := slices.IndexFunc(packages, func(p solver.Package) bool { return p.Name == r.Plan.OS.KernelPackage })
	if i < 0 {
		return nil, "", exit.With(exit.Image, fmt.Errorf("an image has one kernel, and the stack's packages bring no %s\nUse the kernel recipe.", r.Plan.OS.KernelPackage))
	}
	return packages, packages[i].Version + "." + r.Plan.Machine().RPM, nil
}

// sourcesOf finds the addresses of the repositories that the OS's package manager reads.
func sourcesOf[Source apt.Source | dnf.Source](ctx context.Context, r resolver) (sources []Source, err error) {
	for _, repository := range r.Repositories() {
		if r.offline || repository.Type != r.Plan.OS.Packaging {
			continue
		}
		address, err := r.Mirrors.Address(ctx, repository.Name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, Source{Repository: repository, Address: address})
	}
	return sources, nil
}
