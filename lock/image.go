package lock

import (
	"context"
	"fmt"
	"maps"

	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
)

// BaseImage returns the locked version of a cloud's image. If the variant has none, it stores the newest.
func (p *Pinned) BaseImage(ctx context.Context, r Request, name string, newest func() (string, error)) (version string, err error) {
	release, err := filelock.Acquire(ctx, r.Stack.Path, nil)
	if err != nil {
		return "", err
	}
	defer release()
	path := PathFor(r.Stack.Path)
	l, err := Read(path)
	if err != nil {
		return "", err
	}
	own := l.index(r.Vars)
	if own < 0 {
		return "", fmt.Errorf("%s has been replaced meanwhile\nRun the build again.", path)
	}
	v := &l.Variants[own]
	if version = v.BaseImages[name]; version == "" {
		if version, err = newest(); err != nil {
			return "", err
		}
		r.Say("Locking " + name + " at " + version)
		images := map[string]string{name: version}
		maps.Copy(images, v.BaseImages)
		v.BaseImages = images
		err = l.Write(path)
	}
	p.Variant.BaseImages = v.BaseImages
	return version, err
}
