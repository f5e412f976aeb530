package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link     = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]*))?\)`)
	fenced   = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unplain  = regexp.MustCompile(`[^\w -]`)
	citation = regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
)

func pages(t *testing.T) []string {
	return find(t, ".md", "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs", "examples")
}

// prose leaves out code blocks, in which a comment looks like a heading.
func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func resolves(t *testing.T, path, anchor string) bool {
	if _, err := os.Stat(path); err != nil || anchor == "" {
		return err == nil
	}
	return slices.ContainsFunc(heading.FindAllStringSubmatch(prose(t, path), -1), func(h []string) bool {
		return strings.ReplaceAll(unplain.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
	})
}

func TestLinksLeadSomewhereAndReachEveryPage(t *testing.T) {
	reached := map[string]bool{}
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
				reached[target] = true
			}
			if !resolves(t, target, m[2]) {
				t.Errorf("%s: %s leads nowhere", page, m[0])
			}
		}
	}
	for _, page := range find(t, ".md", "docs") {
		if !reached[page] {
			t.Errorf("nothing links to %s", page)
		}
	}
}

func TestPagesThatTheSourceCitesExist(t *testing.T) {
	sources := find(t, ".go", "builder", "cloud", "cmd", "evidence", "internal", "lock", "plugin", "provisioners", "publish", "recipes", "validate")
	for _, file := range append(sources, find(t, ".hcl", "templates", "examples", "recipes/catalog")...) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, m := range citation.FindAllStringSubmatch(read(t, file), -1) {
			if !resolves(t, filepath.Join(root, m[1]), m[2]) {
				t.Errorf("%s cites %s, which is not there", file, m[0])
			}
		}
	}
}

func TestALinkToAMissingPageOrHeadingIsFound(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.md")
	must(t, os.WriteFile(page, []byte("# The base's `files`\n\n```sh\n# comment\n```\n"), 0o644))
	if !resolves(t, page, "the-bases-files") || resolves(t, page, "files") || resolves(t, page, "comment") || resolves(t, page+"x", "") {
		t.Error("only the heading should resolve")
	}
}
