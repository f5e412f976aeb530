package postprocessor

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/plugin/componenttest"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configure[P packersdk.PostProcessor](t *testing.T, p P, body string) P {
	t.Helper()
	must(t, p.Configure(componenttest.Block(t, p, body)...))
	return p
}

// runBlock runs a post-processor with this body on a builder's candidate.
func runBlock(t *testing.T, p packersdk.PostProcessor, body string, c candidate.Candidate) error {
	t.Helper()
	built, err := artifact.New(c, "built")
	must(t, err)
	_, _, _, err = configure(t, p, body).PostProcess(t.Context(), &packersdk.BasicUi{Writer: io.Discard}, built)
	return err
}

// tried is a new candidate that has shown these levels, by target.
func tried(t *testing.T, levels map[string]report.Level) candidate.Candidate {
	c := candidatetest.New(t)
	for target, level := range levels {
		c.Reports = append(c.Reports, candidatetest.Report(c, target, level))
	}
	must(t, c.Save())
	return c
}

// keptAfterFour publishes four images, and counts the earlier versions that are left.
func keptAfterFour(t *testing.T, more string) int {
	dir := filepath.Join(t.TempDir(), "images")
	for range 4 {
		must(t, runBlock(t, &Publish{}, fmt.Sprintf("output_directory = %q\nrequire = \"booted\"\n%s", dir, more), tried(t, map[string]report.Level{"qemu": report.Booted})))
	}
	kept, _ := os.ReadDir(dir + ".versions") // with none, there may be no folder
	return len(kept)
}

func TestKeepIsTakenAsWritten(t *testing.T) {
	for body, want := range map[string]int{"keep = 0": 0, "keep = 1": 1, "keep = 3": 3, "keep = null": 2} {
		if got := keptAfterFour(t, body); got != want {
			t.Errorf("%s keeps %d versions, want %d", body, got, want)
		}
	}
}

func TestDocumentedDefaultsOfPublish(t *testing.T) {
	d, home := componenttest.Documented(t, "hpc-publish"), componenttest.FreshUser(t)
	d.Want("keep", "2", keptAfterFour(t, ""), 2)

	publishes := func(more string, levels map[string]report.Level) bool {
		return runBlock(t, &Publish{}, "output_directory = \"images\"\n"+more, tried(t, levels)) == nil
	}
	type levels = map[string]report.Level
	d.Want("require", "`gpu`", []bool{publishes("", levels{"ssh:a": report.GPU}), publishes("", levels{"ssh:a": report.Booted})}, []bool{true, false})
	d.Want("targets", "each with real hardware, else `qemu`", []bool{
		publishes("", levels{"qemu": report.Booted, "ssh:a": report.GPU, "ssh:b": report.GPU}),
		publishes("", levels{"qemu": report.Booted, "ssh:a": report.GPU, "ssh:b": report.Booted}),
		publishes(`require = "booted"`, levels{"qemu": report.Booted}),
		publishes(`require = "booted"`, nil),
	}, []bool{true, false, true, false})

	d.WantSettings(home, configure(t, &Publish{}, "azure {}").config.Azure.Settings)
	s, c := inGallery(t)
	must(t, runBlock(t, &Validate{}, vms(s, ""), c))
	gallery := "azure {\n" + componenttest.Login(s) + "}\n"
	err := runBlock(t, &Publish{}, gallery, c)
	d.Want("require", "`gpu`", strings.Contains(fmt.Sprint(err), "level gpu is required"), true)
	must(t, runBlock(t, &Publish{}, gallery+`require = "booted"`, c))
	d.Want("subscription_id", "the gallery's", len(s.History().Latest), 1)
}

func TestDocumentedDefaultsOfUpload(t *testing.T) {
	d, home := componenttest.Documented(t, "hpc-upload"), componenttest.FreshUser(t)
	d.WantSettings(home, configure(t, &Upload{}, componenttest.Destination).config.Settings)
	s := armtest.Start(t)
	s.Define("image", "")
	must(t, runBlock(t, &Upload{}, componenttest.Login(s)+componenttest.Destination, armtest.Local(t)))
	d.WantSubscription(s)
	d.WantOwnGroup(s)
	d.WantVersion(s)
}
