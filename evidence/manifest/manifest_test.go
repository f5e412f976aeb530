package manifest_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

func TestAManifestComesBackAsItWasStored(t *testing.T) {
	want := manifest.Manifest{
		Schema: manifest.Schema, BuildID: "b1", Components: []manifest.Component{{Name: "nccl", Version: "2.22.3"}},
		Expect: manifest.Expect{ModuleOptions: []manifest.ModuleOption{{Module: "nvidia", Name: "K", Value: "\"a\"\n$(b)"}}},
	}
	data, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	got, err := manifest.Parse(data)
	if c, _ := got.Component("nccl"); err != nil || !reflect.DeepEqual(got, want) || c.Version != "2.22.3" {
		t.Errorf("got %+v, %v", got, err)
	}
	if manifest.Digest(data) == manifest.Digest(data[:len(data)-1]) {
		t.Error("the digest does not cover the last byte")
	}
}

func TestParseTakesNewFieldsAndNoOtherSchema(t *testing.T) {
	for text, valid := range map[string]bool{`{"schema":1,"later":[]}`: true, `{"schema":2}`: false, `{}`: false, `{"schema":1`: false, ``: false} {
		if _, err := manifest.Parse([]byte(text)); valid != (err == nil) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestRequirements(t *testing.T) {
	const always = "manifest sealed kernel units"
	for _, c := range []struct {
		expect manifest.Expect
		want   string
	}{
		{manifest.Expect{}, ""},
		{manifest.Expect{Files: []manifest.File{{}}, Libraries: []manifest.Library{{}}, Services: []string{"a"}}, "files libraries services"},
		{manifest.Expect{Modules: []manifest.Module{{}}, ModuleOptions: []manifest.ModuleOption{{}}}, "modules drivers module-options"},
		{manifest.Expect{AbsentModules: []string{"a"}, Blacklist: []string{"b"}}, "modules blacklist"},
		{manifest.Expect{Memlock: true, KernelRDMANames: true, Commands: []manifest.Command{{}}}, "memlock live-memlock rdma-names commands"},
		{manifest.Expect{Verbs: true, SoftRoCE: true}, "host-memory"},
		{manifest.Expect{Verbs: true, GPUChecks: []string{"dma-buf", "nccl"}}, "devices dma-buf nccl fabric"},
		// Libraries without a way to register GPU memory earn nothing, and nor does a way without verbs.
		{manifest.Expect{Verbs: true, GPUChecks: []string{"nccl"}}, ""},
		{manifest.Expect{SoftRoCE: true, GPUChecks: []string{"peermem"}}, ""},
	} {
		var got []string
		for _, r := range c.expect.Requirements() {
			if r.NotApplicable == "" {
				got = append(got, r.ID)
			}
			if !slices.Contains(report.Levels(), r.Level) {
				t.Errorf("%s has the level %q", r.ID, r.Level)
			}
		}
		if want := strings.Fields(always + " " + c.want); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%+v requires %q", c.expect, got)
		}
	}
}
