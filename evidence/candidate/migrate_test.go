package candidate_test

import (
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func TestAnEarlierReleasesReportsGetTheirGPUsNames(t *testing.T) {
	c := candidatetest.New(t)
	for range 2 {
		c.Add(report.Report{Schema: report.Schema, Checks: []report.Check{
			{ID: "devices/gpu0@a", Status: report.Pass, Evidence: "NVIDIA A100-SXM4-80GB at 0001:00:00.0: as h100, its memory holds what its API wrote"},
			{ID: "devices/gpu1", Status: report.Pass, GPU: "NVIDIA H200", Evidence: "other words"},
			{ID: "devices/gpu2", Status: report.Skip, Evidence: "the PCI bus has a GPU at 0002:00:00.0"},
			{ID: "devices/nics", Status: report.Pass, Evidence: "InfiniBand"},
		}})
	}
	data, err := c.Encode()
	if err == nil {
		c, err = candidate.Parse(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []report.Report{c.Earlier[0], c.Reports[0]} {
		for i, want := range []string{"NVIDIA A100-SXM4-80GB", "NVIDIA H200", "", ""} {
			if r.Checks[i].GPU != want {
				t.Errorf("want %q in %+v", want, r.Checks[i])
			}
		}
	}
}
