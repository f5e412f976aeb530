package apt

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
)

// exclude takes packages out of the verified indexes. A pin could not tell two repositories of one mirror apart.
func (s state) exclude(ctx context.Context, sources []Source) error {
	if !slices.ContainsFunc(sources, func(source Source) bool { return len(source.Exclude) > 0 }) {
		return nil
	}
	targets, err := s.run(ctx, "apt-get", "indextargets", "--format", "$(URI) $(FILENAME)", "Identifier: Packages")
	if err != nil {
		return err
	}
	for line := range strings.Lines(targets) {
		address, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, _ := locate(sources, address)
		i := slices.IndexFunc(sources, func(source Source) bool { return source.Name == name })
		if i < 0 || len(sources[i].Exclude) == 0 {
			continue
		}
		index, err := s.run(ctx, "/usr/lib/apt/apt-helper", "cat-file", file)
		if err != nil {
			return err
		}
		stanzas := slices.DeleteFunc(strings.SplitAfter(index, "\n\n"), sources[i].excludes)
		// The old file may be packed, or a link into the mirror.
		plain := file[:strings.LastIndex(file, "Packages")] + "Packages"
		if err := errors.Join(os.Remove(file), os.WriteFile(plain, []byte(strings.Join(stanzas, "")), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (s Source) excludes(stanza string) bool {
	_, rest, _ := strings.Cut("\n"+stanza, "\nPackage: ")
	name, _, _ := strings.Cut(rest, "\n")
	return slices.ContainsFunc(s.Exclude, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}
