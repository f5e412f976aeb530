package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/builder/local/cache"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
	"github.com/hpcimage/packer-plugin-hpc/internal/size"
)

// cacheListing is what every cache command prints.
type cacheListing struct {
	Schema  int           `json:"schema"`
	Dir     cache.Dir     `json:"dir"`
	Entries []cache.Entry `json:"entries"`
	verb    string
}

type cacheAction func(ctx context.Context, dir cache.Dir, args []string, say func(string)) ([]cache.Entry, error)

func cacheCommand() *cobra.Command {
	cmd := onCache(&cobra.Command{
		Use: "cache", Short: "Show, prune, export or import the cache", Example: "  hpcimage cache", Args: cobra.NoArgs,
	}, "holds", func(_ context.Context, dir cache.Dir, _ []string, _ func(string)) ([]cache.Entry, error) {
		return dir.List()
	})
	cmd.AddCommand(pruneCommand(), onCache(&cobra.Command{
		Use: "export FOLDER", Short: "Copy downloads and layers into a folder that a CI system's cache can carry",
		Example: "  hpcimage cache export .ci-cache", Args: cobra.ExactArgs(1),
	}, "exported", func(ctx context.Context, dir cache.Dir, args []string, say func(string)) ([]cache.Entry, error) {
		return dir.Export(ctx, args[0], say)
	}), onCache(&cobra.Command{
		Use: "import FOLDER", Short: "Fill the cache from an exported folder",
		Example: "  hpcimage cache import .ci-cache", Args: cobra.ExactArgs(1),
	}, "imported", func(ctx context.Context, dir cache.Dir, args []string, say func(string)) ([]cache.Entry, error) {
		return dir.Import(ctx, args[0], say)
	}))
	return cmd
}

func pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prune", Short: "Remove what has not been used for a while, and what killed runs have left",
		Example: "  hpcimage cache prune\n  hpcimage cache prune --max-size 20G\n  hpcimage cache prune --days 0", Args: cobra.NoArgs,
	}
	days := cmd.Flags().Uint16("days", 30, "keep what was used within so many days")
	maxSize := cmd.Flags().String("max-size", "", "then remove the oldest until the rest fits, as in 20G")
	return onCache(cmd, "gave up", func(ctx context.Context, dir cache.Dir, _ []string, say func(string)) ([]cache.Entry, error) {
		limit := int64(math.MaxInt64)
		if *maxSize != "" {
			var err error
			if limit, err = size.Parse(*maxSize); err != nil {
				return nil, exit.With(exit.Usage, fmt.Errorf("--max-size: %w", err))
			}
		}
		return dir.Prune(ctx, time.Now().AddDate(0, 0, -int(*days)), limit, say)
	})
}

func onCache(cmd *cobra.Command, verb string, action cacheAction) *cobra.Command {
	find := cacheFlag(cmd)
	jsonFlag(cmd, "the entries")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An ordinary user's layers hold files of other users of its namespace.
		namespace.Enter()
		dir, err := find()
		if err != nil {
			return err
		}
		entries, err := action(cmd.Context(), dir, args, progress(cmd))
		if entries == nil {
			return err
		}
		listing := cacheListing{1, dir, entries, verb}
		return errors.Join(err, show(cmd, listing, listing.String()))
	}
	return cmd
}

func (l cacheListing) String() string {
	var b strings.Builder
	counts, total := map[cache.Kind]int{}, int64(0)
	for _, e := range l.Entries {
		counts[e.Kind], total = counts[e.Kind]+1, total+e.Bytes
		// Downloads are too many to list, and have no names.
		if e.Kind != cache.Download {
			fmt.Fprintf(&b, "%-6s %.12s %6d MiB  %s\n", strings.TrimSuffix(string(e.Kind), "s"), e.Key, e.Bytes>>20, e.Name)
		}
	}
	fmt.Fprintf(&b, "%s %s %d downloads, %d layers and %d images, %d MiB in all\n",
		l.Dir, l.verb, counts[cache.Download], counts[cache.Layer], counts[cache.Image], total>>20)
	return b.String()
}
