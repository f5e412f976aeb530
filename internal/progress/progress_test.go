package progress

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachStepGetsOneLineAndALongOneShowsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown, traced []string
		r := &Reporter{Show: func(line string) { shown = append(shown, line) }, Trace: func(line string) { traced = append(traced, line) }}
		step := func(title string, took time.Duration, tell func(string), text string, want error) {
			if err := r.Step(title, func() error { tell(text); time.Sleep(took); return want }); !errors.Is(err, want) {
				t.Errorf("%s: %v", title, err)
			}
		}
		step("A", 0, r.Cached, "a", nil)
		step("B", 0, r.Cached, "b", nil)
		step("C", 300*time.Millisecond, r.Because, "changed: libc", nil)
		step("D", 44*time.Second, r.Doing, "Installing "+Count(1, "package"), nil)
		step("E", 400*time.Second, r.Doing, "Compiling "+Count(2, "module"), nil)
		step("F", 2*time.Second, r.Doing, "Running it", errors.New("no"))
		step("G", 0, r.Cached, "g", nil)
		r.Flush()
		r.Flush()
		const want = `From the cache: a, b
C (0.3s): changed: libc
D (44s)
E (45s so far): Compiling 2 modules
E (2m15s so far): Compiling 2 modules
E (4m15s so far): Compiling 2 modules
E (6m15s so far): Compiling 2 modules
E (6m40s)
F (stopped after 2s): Running it
From the cache: g`
		if got := strings.Join(shown, "\n"); got != want {
			t.Error(got)
		}
		if got := strings.Join(traced, ","); got != "A,B,C,D,Installing 1 package,E,Compiling 2 modules,F,Running it,G" {
			t.Error(got)
		}
	})
}

func TestWorkIsDoneWithoutAReporter(t *testing.T) {
	var r *Reporter
	want := errors.New("done")
	if err := r.Step("A", func() error { r.Say("a"); r.Doing("b"); return want }); !errors.Is(err, want) {
		t.Error(err)
	}
}

func TestWorkWithoutAReporterSaysLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lines []string
		end := Begin(func(line string) { lines = append(lines, line) }, "Booting", func() string { return "ssh.service" })
		time.Sleep(140 * time.Second)
		end()
		if want := []string{"Booting (45s so far): ssh.service", "Booting (2m15s so far): ssh.service", "Booting (2m20s)"}; !slices.Equal(lines, want) {
			t.Errorf("got %q", lines)
		}
	})
}
