package mirror

import (
	"net/url"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/download"
	"github.com/hpcimage/packer-plugin-hpc/internal/redact"
)

// Whatever address is taken, a file's name lands in its path, and a message shows neither its user nor its query.
func FuzzAddress(f *testing.F) {
	for _, address := range []string{
		"https://me:s3cret@mirror.example/a/?sig=x", "https:me:s3cret@mirror.example", "https:/me:s3cret@mirror.example",
		"https://me:12#s3cret@mirror.example", "https://mirror.example?a=b c&sig=x", "https://mirror.example/a#b", "/srv/my mirror", "file:///srv",
	} {
		f.Add(address)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := parse(text)
		if err != nil || strings.HasPrefix(address, "file:") {
			return
		}
		shown := redact.Secrets(download.Join(address, "name"))
		if parsed, err := url.Parse(shown); err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" || !strings.HasSuffix(parsed.Path, "/name") {
			// A mirror at /t has the file's name where conda has a token.
			if !strings.HasSuffix(strings.TrimRight(strings.Split(address, "?")[0], "/"), "/t") {
				t.Errorf("%q is shown as %q: %v", text, shown, err)
			}
		}
	})
}
