package provisioner

import (
	"os"
	"testing"
	"time"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
)

func prepare(t *testing.T, p packersdk.Provisioner, body string) {
	t.Helper()
	if err := p.Prepare(componenttest.Block(t, p, body)...); err != nil {
		t.Fatal(err)
	}
}

// patience is what the session is given. It takes zero for ten minutes, which its own test holds it to.
func patience(configured time.Duration) time.Duration {
	return session(&packersdk.MockUi{}, nil, configured).Patience
}

func TestDocumentedDefaultsOfStack(t *testing.T) {
	d, home := componenttest.Documented(t, "hpc-stack"), componenttest.FreshUser(t)
	if err := os.WriteFile("stack.hcl", []byte(`os = "debian-13"`), 0o644); err != nil {
		t.Fatal(err)
	}
	p := new(Stack)
	d.WantCache(home, func() string {
		prepare(t, p, `stack = "stack.hcl"`)
		return string(p.cache)
	})
	d.Want("reconnect_timeout", "`10m`", patience(p.config.ReconnectTimeout), time.Duration(0))
}

func TestDocumentedDefaultsOfSeal(t *testing.T) {
	d := componenttest.Documented(t, "hpc-seal")
	componenttest.FreshUser(t)
	p := new(Seal)
	prepare(t, p, "")
	d.Want("candidate", "`output/candidates/BUILD_NAME`", p.config.Candidate, "output/candidates/"+componenttest.BuildName)
	d.Want("reconnect_timeout", "`10m`", patience(p.config.ReconnectTimeout), time.Duration(0))
}
