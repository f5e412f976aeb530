package builder

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

func TestAnEarlierCandidateStaysUntilTheNewOneIsWhole(t *testing.T) {
	dir := t.TempDir() + "/out"
	build := func(id string, force, succeed bool) error {
		o, rival := Output{Dir: dir, Options: Options{Force: force}}, Output{Dir: dir, Options: Options{Force: true}}
		if err := o.Claim(); err != nil {
			return err
		}
		defer o.Close()
		if rival.Claim() == nil {
			t.Error("two builds have the folder")
		}
		if !succeed {
			return nil
		}
		return o.Keep(t.Context(), &candidate.Candidate{Schema: candidate.Schema, BuildID: id, RawManifest: []byte(`{"schema":1}`)})
	}
	for _, c := range []struct {
		id, want                string
		force, succeed, refused bool
	}{{"a", "a", false, true, false}, {"b", "a", false, true, true}, {"c", "a", true, false, false}, {"d", "d", true, true, false}} {
		err := build(c.id, c.force, c.succeed)
		if found, _ := candidate.Load(dir); (err != nil) != c.refused || found.BuildID != c.want {
			t.Errorf("%+v: %v, and the folder holds %q", c, err, found.BuildID)
		}
	}
	if err := os.Rename(dir+"/"+candidate.FileName, dir+"/thesis.tex"); err != nil || build("e", true, true) == nil {
		t.Errorf("-force replaced a folder of the user's (%v)", err)
	}
}

func TestAFailuresRecordHoldsNoSecret(t *testing.T) {
	o := Output{Dir: t.TempDir() + "/out", Options: Options{Redact: strings.NewReplacer("s3cret", "<sensitive>").Replace}}
	if err := errors.Join(o.Claim(), o.Close(), o.RecordFailure(recipes.Plan{}, errors.New("s3cret was refused\nand a command printed more"))); err != nil {
		t.Fatal(err)
	}
	if f, err := candidate.LoadFailure(o.Dir + candidate.FailureSuffix); f.Error != "<sensitive> was refused" {
		t.Errorf("the record says %q (%v)", f.Error, err)
	}
}

func TestAFailedBuildBlamesWhoIsAtFault(t *testing.T) {
	fail := func(err error) error { return Stage{Work: func(context.Context) error { return err }}.Run(t.Context()) }
	for name, test := range map[string]struct {
		err  error
		want exit.Status
	}{
		"a recipe":      {fail(exit.With(exit.Image, errors.New("it does not compile"))), exit.Image},
		"a provisioner": {errors.New("exit status 1"), exit.Image},
		"a lost mirror": {fail(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), exit.Host},
		"a full disk":   {fail(exit.With(exit.Image, errors.New("it does not compile:\ncc1: fatal error: closing nv.o: No space left on device"))), exit.Host},
		"Ctrl-C":        {fail(nil), exit.Incomplete},
	} {
		o := Output{Dir: t.TempDir() + "/out", Options: Options{Redact: strings.Clone}}
		if err := errors.Join(o.Claim(), o.Close(), o.RecordFailure(recipes.Plan{}, Failure(t.Context(), test.err))); err != nil {
			t.Fatal(err)
		}
		if f, err := candidate.LoadFailure(o.Dir + candidate.FailureSuffix); f.Status != test.want {
			t.Errorf("%s: status %d (%v)", name, f.Status, err)
		}
	}
}
