package candidate_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestUpdateKeepsFieldsOfALaterRelease(t *testing.T) {
	c := candidatetest.New(t)
	c.Reports = []report.Report{candidatetest.Report(c, "qemu", report.Booted)}
	data, err := c.Encode()
	must(t, err)
	for _, before := range []string{`"dir"`, `"file"`, `"verdict"`, `"target"`} {
		data = bytes.Replace(data, []byte(before), []byte(`"later": 1, `+before), 1)
	}
	must(t, os.WriteFile(c.Path(), data, 0o644))
	_, err = c.Update(t.Context(), func(c *candidate.Candidate) {
		c.Reports = append(c.Reports, candidatetest.Report(*c, "ssh:a", report.GPU))
	})
	must(t, err)
	updated, err := candidate.Load(c.Dir)
	must(t, err)
	data, _ = os.ReadFile(c.Path())
	if n := bytes.Count(data, []byte(`"later"`)); n != 4 || len(updated.Reports) != 2 || updated.Subject("") != c.Subject("") {
		t.Errorf("%d of 4 are left:\n%s", n, data)
	}
}
