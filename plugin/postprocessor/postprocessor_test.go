package postprocessor

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/plugin/artifact"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

type attributes = map[string]any

func process(t *testing.T, p packersdk.PostProcessor, config attributes, input packersdk.Artifact) (packersdk.Artifact, error) {
	t.Helper()
	if err := p.Configure(config); err != nil {
		t.Fatal(err)
	}
	output, keep, force, err := p.PostProcess(t.Context(), &packersdk.BasicUi{Writer: &bytes.Buffer{}}, input)
	if !keep || !force {
		t.Error("Packer is free to destroy the input")
	}
	return output, err
}

func TestMistakesShowBeforeTheBuild(t *testing.T) {
	for says, test := range map[string]struct {
		p      packersdk.PostProcessor
		config attributes
	}{
		"output_directory is required": {&Publish{}, attributes{}},
		"not a level":                  {&Publish{}, attributes{"output_directory": t.TempDir(), "require": "boot"}},
		"did not write":                {&Publish{}, attributes{"output_directory": "."}},
		"requires":                     {&Validate{}, attributes{"requires": "gpu"}},
		"boot_timeout":                 {&Validate{}, attributes{"boot_timeout": "soon"}},
		"one node or two":              {&Validate{}, attributes{"nodes": []string{"a", "b", "c"}}},
	} {
		if err := test.p.Configure(test.config); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestAnotherBuildersArtifactIsRefused(t *testing.T) {
	if _, err := process(t, &Validate{}, attributes{}, &packersdk.MockArtifact{}); err == nil || !strings.Contains(err.Error(), "no candidate") {
		t.Errorf("got %v", err)
	}
}

func TestPublishGoesByTheCandidatesFolder(t *testing.T) {
	c, dir := candidatetest.New(t), filepath.Join(t.TempDir(), "images")
	built, err := artifact.New(c, "built")
	if err != nil {
		t.Fatal(err)
	}
	atBooted := attributes{"output_directory": dir, "require": "booted"}
	if _, err := process(t, &Publish{}, atBooted, built); err == nil {
		t.Error("published before validation")
	}
	c.Reports = []report.Report{candidatetest.Report(c, validate.Emulated, report.Booted)}
	if err := c.Save(); err != nil {
		t.Fatal(err)
	}
	if _, err := process(t, &Publish{}, attributes{"output_directory": dir}, built); err == nil || !strings.Contains(err.Error(), "level gpu is required") {
		t.Errorf("by default: %v", err)
	}
	published, err := process(t, &Publish{}, atBooted, built)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(published.Files()[0]); err != nil || !strings.Contains(published.String(), "level booted") {
		t.Errorf("%s: %v", published, err)
	}
}
