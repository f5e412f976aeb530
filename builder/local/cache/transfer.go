package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/layers"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/tempdir"
)

// The endings of an export's files, which say their format's version.
var endings = map[Kind]string{Download: ".download", Layer: ".layer1.tar.zst"}

// Export adds the downloads and layers to a folder of plain files, and returns those that were not there yet.
// Finished images stay behind, since making one is quicker than carrying it.
func (d Dir) Export(ctx context.Context, folder string, say func(string)) ([]Entry, error) {
	entries, err := d.List()
	if err == nil {
		err = os.MkdirAll(folder, 0o755)
	}
	if err != nil {
		return nil, err
	}
	stage, remove, err := tempdir.New(folder, "export")
	if err != nil {
		return nil, err
	}
	defer remove()
	sweepParts(folder)
	exported := []Entry{}
	for _, e := range entries {
		file, part := filepath.Join(folder, e.Key+endings[e.Kind]), filepath.Join(stage, "part")
		if _, err := os.Stat(file); err == nil || e.Kind == Image {
			continue
		}
		if e.Kind == Layer {
			say("Packing " + e.Name)
			err = layers.Pack(ctx, d.pathOf(e), part)
		} else {
			_, err = diskfile.Copy(ctx, d.pathOf(e), part)
		}
		if err == nil {
			err = os.Rename(part, file)
		}
		if _, gone := os.Stat(d.pathOf(e)); err != nil && errors.Is(gone, fs.ErrNotExist) {
			// It has been pruned since it was listed.
			_ = os.Remove(part)
			continue
		}
		if err != nil {
			return exported, fmt.Errorf("exporting %s: %w", cmp.Or(e.Name, e.Key), err)
		}
		exported = append(exported, e)
	}
	return exported, nil
}

// The first release wrote such files and held no lock on them, so only their age tells that their process is gone.
var unlockedPart = regexp.MustCompile(`^[0-9a-f]{64}\.(download|layer1\.tar\.zst)\.[0-9]+\.part$`)

func sweepParts(folder string) {
	files, _ := os.ReadDir(folder)
	for _, file := range files {
		if info, err := file.Info(); err == nil && unlockedPart.MatchString(file.Name()) && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}

// Import takes what the cache lacks from an exported folder, and returns it. A damaged file is named and left out,
// and a missing folder is an empty one, since a CI system's cache can be either.
func (d Dir) Import(ctx context.Context, folder string, say func(string)) (imported []Entry, err error) {
	if folder, err = filepath.Abs(folder); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	stack, err := layers.New(ctx, string(d), true)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, stack.Close()) }()
	downloads := d.Downloads()
	defer downloads.Close()
	imported = []Entry{}
	for _, file := range files {
		for kind, ending := range endings {
			key, matches := strings.CutSuffix(file.Name(), ending)
			e, path := Entry{Kind: kind, Key: key}, filepath.Join(folder, file.Name())
			if _, err := os.Stat(d.pathOf(e)); err == nil || !matches || !layers.KeyShape.MatchString(key) {
				continue
			}
			if kind == Layer {
				say("Unpacking " + file.Name())
				err = stack.Unpack(ctx, key, path)
			} else {
				_, err = downloads.Get(ctx, key, func() (string, error) { return (&url.URL{Scheme: "file", Path: path}).String(), nil })
			}
			switch {
			case ctx.Err() != nil:
				return imported, ctx.Err()
			case err != nil:
				say(fmt.Sprintf("Leaving out %s: %v", path, err))
			default:
				imported = append(imported, d.describe(e))
			}
		}
	}
	return imported, nil
}
