package lock

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

const channelRecipe = `recipe "library" {
  description = "From a channel."
  conda "lib" {
    repository = "channel"
    version    = "1"
    prefix     = "/opt/lib"
  }
}`

func TestNoSecretReachesAMessageTheLockOrTheCache(t *testing.T) {
	both(t, func(t *testing.T, s *site) {
		s.offer()
		s.Conda("t/s3cret/channel", pkg{Name: "lib", Version: "1-a"})
		s.Password, s.recipes = "s3cret@x", channelRecipe
		at := func(userinfo, rest string) string { return strings.Replace(s.URL, "//", "//"+userinfo+"@", 1) + rest }
		const right = "me:s3cret%40x"
		p := s.pin(`use "library" {}`, Request{Mirrors: map[string]string{"os": at(right, "/os"), "channel": at(right, "/t/s3cret/channel?sig=s3cret")}})
		for _, f := range p.Variant.Files {
			if _, err := p.Fetch(t.Context(), f); err != nil {
				t.Fatal(err)
			}
		}
		var seen string
		for _, path := range []string{"none", file(p, "lib").Path} {
			_, err := p.Fetch(t.Context(), File{Repository: "channel", Path: path, SHA256: strings.Repeat("0", 64)})
			seen += fmt.Sprintln(err)
		}
		for _, address := range []string{
			at("me:s3cret-wrong", "/os"), at(right, "/t/s3cret/none"), at("me:s3cret/x y", "/os"), at("me:x", "/os?token=s3cret"),
			strings.Replace(at(right, "/os"), "//", "/", 1),
		} {
			_, err := s.try("", Request{Renew: true, Mirrors: map[string]string{"os": address}})
			if err == nil {
				t.Errorf("%s worked", address)
			}
			seen += fmt.Sprintln(err)
		}
		if seen += fmt.Sprint(s.said) + everythingIn(t, s.lockPath()) + everythingIn(t, s.store.Dir); strings.Contains(seen, "s3cret") {
			t.Errorf("%.4000q", seen)
		}
	})
}

// everythingIn gives the names and contents of a file, or of all below a folder.
func everythingIn(t *testing.T, root string) (all string) {
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		all += path + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestAMistypedMirrorIsRefused(t *testing.T) {
	s := newSite(t, "apt")
	// The last is what becomes of --mirror ADDRESS?token=… without NAME=.
	for name, shown := range map[string]string{"oss": "oss", "oss-snapshot": "oss-snapshot", "https://me:s3cret@mirror.example/os?token": "https://mirror.example/os"} {
		_, err := s.try("", Request{Mirrors: map[string]string{name: s.URL}})
		wantError(t, err, exit.Usage, fmt.Sprintf("%q", shown))
	}
}
