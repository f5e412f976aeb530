package report_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

var requirements = []report.Requirement{
	{ID: "files", Level: report.Inspected},
	{ID: "kernel", Level: report.Booted},
	{ID: "commands", Level: report.Booted, NotApplicable: "there are none"},
	{ID: "dma-buf", Level: report.GPU},
}

// checks reads "id=status" or "id=status=fault".
func checks(text string) (all []report.Check) {
	for word := range strings.FieldsSeq(text) {
		f := strings.Split(word+"=", "=")
		all = append(all, report.Check{ID: f[0], Status: report.Status(f[1]), Fault: report.Fault(f[2]), Evidence: "seen in " + f[0]})
	}
	return all
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		name, checks   string
		require, level report.Level
		status         exit.Status
	}{
		{"enough", "files=pass kernel=pass dma-buf=skip", report.Booted, report.Booted, exit.Passed},
		{"more than enough", "files=pass kernel=pass dma-buf/0=pass", report.Booted, report.GPU, exit.Passed},
		{"a warning has looked", "files=warn", report.Inspected, report.Inspected, exit.Passed},
		{"a skip has not", "files=pass kernel=pass dma-buf/0=pass dma-buf/1=skip", report.GPU, report.Booted, exit.Incomplete},
		{"a check is missing", "files=pass", report.Booted, report.Inspected, exit.Incomplete},
		{"a status is unknown", "files=ok", report.Inspected, report.None, exit.Incomplete},
		{"a name only begins alike", "files-too=pass", report.Inspected, report.None, exit.Incomplete},
		{"levels are cumulative", "kernel=pass dma-buf=pass", report.GPU, report.None, exit.Incomplete},
		{"a level asks for nothing", "files=pass kernel=pass dma-buf=pass", report.Fabric, report.GPU, exit.Incomplete},
		{"the required level is unknown", "files=pass kernel=pass dma-buf=pass", "Booted", report.GPU, exit.Incomplete},
		{"a failure that no level requires", "files=pass acs=fail=host", report.Inspected, report.Inspected, exit.Host},
		{"the image outranks the host", "acs=fail=host files=fail=image ports=fail=host", report.Inspected, report.None, exit.Image},
		{"a failure outranks a gap", "files=fail", report.GPU, report.None, exit.Image},
	} {
		r := report.Judge(report.Subject{}, requirements, checks(c.checks), c.require)
		if r.Level != c.level || exit.Of(r.Err()) != c.status {
			t.Errorf("%s: level %s and status %d:\n%s", c.name, r.Level, exit.Of(r.Err()), r.Summary())
		}
	}
}

func TestAFailureBarsItsLevel(t *testing.T) {
	all := append(checks("files=pass kernel=pass"), report.Check{ID: "gdrdrv-node", Status: report.Fail, Level: report.Booted})
	if r := report.Judge(report.Subject{}, requirements, all, report.Booted); r.Level != report.Inspected {
		t.Error(r.Summary())
	}
}

func TestLosingEvidenceNeverRaisesTheLevel(t *testing.T) {
	finding := rapid.Custom(func(t *rapid.T) report.Check {
		return report.Check{
			ID:     rapid.SampledFrom([]string{"files/a", "files/b", "kernel", "commands", "dma-buf", "other"}).Draw(t, "id"),
			Status: rapid.SampledFrom([]report.Status{report.Pass, report.Pass, report.Warn, report.Skip, report.Fail}).Draw(t, "status"),
		}
	})
	for seed := range 500 {
		all := rapid.SliceOfN(finding, 1, 8).Example(seed)
		before := report.Judge(report.Subject{}, requirements, all, report.Booted)
		if failed := slices.ContainsFunc(all, func(c report.Check) bool { return c.Status == report.Fail }); failed != (before.Verdict == report.Failed) {
			t.Fatalf("%v gives %s", all, before.Verdict)
		}
		all[seed%len(all)].Status = report.Skip
		if after := report.Judge(report.Subject{}, requirements, all, report.Booted); !before.Level.Reaches(after.Level) {
			t.Fatalf("%v rose from %s to %s", all, before.Level, after.Level)
		}
	}
}

func TestTheErrorNamesWhatIsMissing(t *testing.T) {
	err := report.Judge(report.Subject{}, requirements, checks("files=pass kernel=skip"), report.GPU).Err().Error()
	if !strings.Contains(err, "kernel (level booted): seen in kernel") || !strings.Contains(err, "dma-buf (level gpu): it did not run") {
		t.Error(err)
	}
}

func TestListing(t *testing.T) {
	r := report.Judge(report.Subject{}, requirements, checks("files=fail=image kernel=pass dma-buf=skip"), report.Booted)
	r.UntestedGPUs = []string{"h100"}
	text := r.Listing()
	if !strings.Contains(text, "pass  kernel") || strings.Index(text, "fail  files") < strings.Index(text, "pass  kernel") || !strings.Contains(text, "GPU RDMA was not tested. Untried GPUs: h100.") {
		t.Error(text)
	}
	if text := report.Judge(report.Subject{}, requirements, checks("dma-buf=fail"), report.GPU).Summary(); strings.Contains(text, "not tested") {
		t.Error(text)
	}
}

func TestParseTakesOnlyAWholeReportOfThisSchema(t *testing.T) {
	want := report.Judge(report.Subject{BuildID: "b", Target: "t"}, requirements, checks("files=pass"), report.Booted)
	data, _ := json.Marshal(want)
	if got, err := report.Parse(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	bad := []string{"{}", "null", `{"schema":2}`, string(data) + string(data)}
	for end := range len(data) {
		bad = append(bad, string(data[:end]))
	}
	for _, text := range bad {
		if _, err := report.Parse([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseLevel(t *testing.T) {
	for name, valid := range map[string]bool{"inspected": true, "fabric": true, "none": false, "GPU": false, "": false} {
		if _, err := report.ParseLevel(name); valid != (err == nil) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestEvidenceLosesItsSecrets(t *testing.T) {
	for evidence, want := range map[string]string{
		"curl https://store.example/disk.vhd?sv=2018&sig=s3cret failed": "curl https://store.example/disk.vhd failed",
		"https://user:s3cret@mirror.example/debian":                     "https://mirror.example/debian",
		"https://mirror.example/t/s3cret/channel":                       "https://mirror.example/channel",
		"TOKEN=sv=2018&amp;sig=s3cret&sp=r":                             "TOKEN=sv=2018&amp;sig=&sp=r",
		"ib_core@IBVERBS_1.8: which? /t/x":                              "ib_core@IBVERBS_1.8: which? /t/x",
	} {
		r := report.Judge(report.Subject{}, requirements, []report.Check{{ID: "files", Status: report.Skip, Evidence: evidence}}, report.Inspected)
		if r.Checks[0].Evidence != want || r.Missing[0].Reason != want {
			t.Errorf("got %+v, want %q", r, want)
		}
	}
}
