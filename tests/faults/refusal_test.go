//go:build faults

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

// TestRefusal needs only the default image, and one boot.
func TestRefusal(t *testing.T) {
	untouched := load(t, *candidateDir)
	// No file shows what a unit will do, and this one lets start-up finish, so the probe has to find it.
	spoiled := unpack(t, untouched).spoil(t, "at_boot false")
	if i := slices.IndexFunc(spoiled.inspection, report.Check.BlamesImage); i >= 0 {
		t.Fatalf("the image fails without a boot:\n%s", spoiled.inspection[i].Describe())
	}
	c := spoiled.write(t, copyOf(t, untouched))
	must(t, c.Save())

	validated := hpcimage(t, "validate", "--json", c.Dir)
	validated.want(t, exit.Image, "units/site.service")
	r := reportOf(t, validated)
	if boot := candidatetest.Find(t, r, "boot"); boot.Status != report.Pass {
		t.Errorf("the boot was not complete:\n%s", boot.Describe())
	}
	published := filepath.Join(t.TempDir(), "published")
	wantRefused(t, c, r.Checks, "unit-failed", published)
	if _, err := os.Stat(published); err == nil {
		t.Error("something was published")
	}
}
