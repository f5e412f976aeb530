package folder

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/internal/filelock"
	"github.com/hpcimage/packer-plugin-hpc/publish"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/candidatetest"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

func overrule(t *testing.T, c *candidate.Candidate, check, reason string) {
	t.Helper()
	_, err := validate.Overrule(t.Context(), *c, check, reason)
	must(t, err)
	*c, err = c.Latest()
	must(t, err)
}

func TestAnOverruledFailureIsPublishedWithItsReason(t *testing.T) {
	const reason = "the node's <NFS> was down"
	f, c := Folder(t.TempDir()), booted(t)
	wantStatus := func(want exit.Status) {
		t.Helper()
		if _, err := f.publish(t.Context(), c, publish.Policy{}, DefaultKeep); exit.Of(err) != want {
			t.Fatalf("want status %d, got %v", want, err)
		}
	}
	broken := report.Check{ID: "dma-buf/gpu0", Status: report.Fail, Fault: report.Image}
	candidatetest.Try(t, &c, "ssh:a", report.GPU, broken, candidatetest.Failure(report.Image))
	for check, reason := range map[string]string{"dma-buf": " ", "kernel": reason} {
		if _, err := validate.Overrule(t.Context(), c, check, reason); exit.Of(err) != exit.Usage {
			t.Errorf("overruling %s for %q: %v", check, reason, err)
		}
	}
	overrule(t, &c, "dma-buf", reason)
	wantStatus(exit.Image)
	overrule(t, &c, "other", reason)
	// The level needs that transfer, and an overruled failure is none.
	wantStatus(exit.Incomplete)
	candidatetest.Try(t, &c, "ssh:a", report.GPU, broken)
	candidatetest.Try(t, &c, "ssh:a", report.GPU)
	wantStatus(exit.Image)
	overrule(t, &c, broken.ID, reason)
	wantStatus(exit.Passed)

	p, err := f.publication()
	if err != nil || len(p.Overruled) != 3 || p.Overruled[0].Overruled != reason || p.Overruled[0].Target != "ssh:a" || p.Level != report.GPU {
		t.Errorf("got %+v, %v", p, err)
	}
	for name, says := range map[string]string{pageFile: "&lt;NFS&gt; was down", earlierFile: broken.ID} {
		if text, _ := os.ReadFile(f.file(name)); !strings.Contains(string(text), says) {
			t.Errorf("%s lacks %q", name, says)
		}
	}
}

func TestAHostsFaultOrATimeOutCanBeRetried(t *testing.T) {
	for _, check := range []report.Check{
		candidatetest.Failure(report.Host), {ID: "probe", Status: report.Skip}, {ID: "boot", Status: report.Fail, Fault: report.Image, Cause: "boot-hung"},
	} {
		c := booted(t)
		candidatetest.Try(t, &c, validate.Emulated, report.Booted, check)
		if _, err := Folder(t.TempDir()).publish(t.Context(), c, atBooted, DefaultKeep); err == nil {
			t.Errorf("published after %+v", check)
		}
		candidatetest.Try(t, &c, validate.Emulated, report.Booted)
		mustPublish(t, c, t.TempDir())
	}
}

func TestAFailureThatIsStoredDuringTheWaitCounts(t *testing.T) {
	f, all := publishSeveral(t, 1)
	c := booted(t)
	release, err := f.lock(t.Context())
	must(t, err)
	result := make(chan error)
	go func(c candidate.Candidate) {
		_, err := f.publish(t.Context(), c, atBooted, DefaultKeep)
		result <- err
	}(c)
	// The publisher holds the candidate from its first look on.
	for {
		unlock, err := filelock.TryDir(c.Dir)
		if err != nil {
			break
		}
		unlock()
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(100 * time.Millisecond)
	candidatetest.Try(t, &c, "ssh:a", report.GPU, candidatetest.Failure(report.Image))
	release()
	if err := <-result; exit.Of(err) != exit.Image {
		t.Errorf("got %v", err)
	}
	wantWhole(t, string(f), all[0])
}
