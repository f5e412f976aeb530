package builder

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/hashicorp/packer-plugin-sdk/common"
	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/builder"
)

// witness is Packer's UI and its provisioners, and notes what happens.
type witness struct {
	silent
	answer       string
	events, said string
}

func (w *witness) Say(line string)   { w.said += line + "\n" }
func (w *witness) Error(line string) { w.Say(line) }

func (w *witness) Ask(question string) (string, error) {
	w.Say(question)
	return w.answer, nil
}

func (w *witness) Run(_ context.Context, hook string, _ packersdk.Ui, _ packersdk.Communicator, _ any) error {
	w.events += hook + " "
	return nil
}

func TestPackersFlagsSteerTheStages(t *testing.T) {
	for _, c := range []struct {
		onError, answer string
		debug           bool
		events, says    string
	}{
		{"cleanup", "", false, "packer_provision disk packer_cleanup_provision clean-up ", ""},
		{"abort", "", false, "packer_provision disk ", `"stepDisk"`},
		{"run-cleanup-provisioner", "", false, "packer_provision disk packer_cleanup_provision ", `"stepDisk"`},
		{"ask", "a", false, "packer_provision disk ", `Step "stepDisk" failed`},
		{"ask", "r", false, "packer_provision disk disk packer_cleanup_provision clean-up ", `Step "stepDisk" failed`},
		{"", "", true, "packer_provision disk packer_cleanup_provision clean-up ", "after run of step 'stepStart'"},
	} {
		w, full := &witness{answer: c.answer}, errors.New("the disk is full")
		r := newRunner(common.PackerConfig{PackerOnError: c.onError, PackerDebug: c.debug}, w, w)
		err := r.Run(t.Context(), []builder.Stage{
			{Name: builder.Start, Work: func(context.Context) error { return nil }, CleanUp: func() { w.events += "clean-up " }},
			{Name: builder.Provision},
			{Name: builder.Disk, Work: func(context.Context) error {
				if w.events += "disk "; strings.Count(w.events, "disk") == 1 {
					return full
				}
				return nil
			}},
		})
		if !errors.Is(err, full) || w.events != c.events || !strings.Contains(w.said, c.says) {
			t.Errorf("%+v: %v after %q\n%s", c, err, w.events, w.said)
		}
	}
}
