package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/internal/cli"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

const mismatchLog = "starting\nFailed to initialize NVML: Driver/library version mismatch\n"

func runExplain(ctx context.Context, stdin io.Reader, args ...string) (exit.Status, string) {
	var out strings.Builder
	root := rootCommand()
	root.SetArgs(append([]string{"explain"}, args...))
	root.SetIn(stdin)
	root.SetOut(&out)
	root.SetErr(&out)
	return cli.Run(ctx, root), out.String()
}

func TestExplainJSON(t *testing.T) {
	status, out := runExplain(t.Context(), strings.NewReader(mismatchLog), "--json")
	var got struct {
		Schema   int
		Findings []struct {
			Cause, Confidence, Next string
			Lines                   []int
		}
	}
	if err := json.Unmarshal([]byte(out), &got); err != nil || status != exit.Passed || len(got.Findings) == 0 {
		t.Fatalf("status %d, %v:\n%s", status, err, out)
	}
	best := got.Findings[0]
	if got.Schema != 1 || best.Cause != "driver-library-mismatch" || best.Confidence != "certain" ||
		!slices.Equal(best.Lines, []int{2}) || !strings.Contains(best.Next, "modinfo") {
		t.Errorf("got %+v", got)
	}
}

func TestExplainInputs(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "job.log")
	if err := os.WriteFile(file, []byte(mismatchLog), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		args        []string
		stdin, want string
		status      exit.Status
	}{
		"file":       {args: []string{file}, want: "1. driver-library-mismatch (certain; fault: image)"},
		"dash":       {args: []string{"-"}, stdin: mismatchLog, want: "line 2: Failed to initialize NVML"},
		"clean":      {stdin: "all good\n", want: "NCCL_DEBUG=INFO"},
		"note":       {stdin: "CUDA out of memory\n", want: "Note, line 1"},
		"clean JSON": {args: []string{"--json"}, stdin: "all good\n", want: `"findings": []`},
		"empty":      {args: []string{"--json"}, want: "reading standard input: it holds no text", status: exit.Usage},
		"missing":    {args: []string{file + ".1"}, want: "no such file", status: exit.Usage},
		"folder":     {args: []string{dir}, want: "is a directory", status: exit.Usage},
		"two files":  {args: []string{file, file}, want: "at most 1", status: exit.Usage},
	} {
		status, out := runExplain(t.Context(), strings.NewReader(c.stdin), c.args...)
		if status != c.status || !strings.Contains(out, c.want) {
			t.Errorf("%s: got status %d, want %d and %q in:\n%s", name, status, c.status, c.want, out)
		}
	}
}

func TestExplainStopsWhileWaitingForInput(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if status, out := runExplain(ctx, stdin); status != exit.Incomplete {
		t.Errorf("got status %d:\n%s", status, out)
	}
}
