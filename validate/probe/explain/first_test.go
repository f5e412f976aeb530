package explain

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/evidence/kbuild"
)

const (
	started  = "node02:4100:4120 [3] NCCL INFO comm 0x55d0 rank 11 nranks 16 cudaDev 3 nvmlDev 3 busId 100000 - Init COMPLETE\n"
	peerGone = "node01:4000:4020 [0] misc/socket.cc:49 NCCL WARN socketProgress: Connection closed by remote peer node02<40001>\n"
	unknown  = "node02:4100:4121 [3] proxy.cc:10 NCCL WARN A message of the future\n"
	wrapper  = "[rank2]: torch.distributed.DistBackendError: NCCL error in: ProcessGroupNCCL.cpp:1970, remote process exited\n"
)

func TestFirstError(t *testing.T) {
	steps := strings.Repeat("step 1 | loss 2.4\n", lastLines)
	for name, c := range map[string]struct {
		log  string
		want Failure // without Text and Next
	}{
		"behind its cascade":    {started + peerGone + wrapper + unknown + peerGone, Failure{Line: 4, Layer: "NCCL", Rank: "11", Host: "node02"}},
		"in a group of its own": {started + strings.Replace(started, "rank 11", "rank 1", 1) + unknown, Failure{Line: 3, Layer: "NCCL", Rank: "11", Host: "node02"}},
		"only a cascade":        {peerGone + wrapper, Failure{Line: 1, Layer: "NCCL", Host: "node01", Follows: true}},
		"under a heading":       {wrapper + "[rank2]: Last error:\n[rank2]: A message of the future\n", Failure{Line: 3, Layer: "NCCL", Rank: "2"}},
		"an exception": {
			started + wrapper + "[rank11]:     raise KeyError(key)\n[rank11]: KeyError: 'label'\n",
			Failure{Line: 4, Layer: "the program", Rank: "11", Host: "node02"},
		},
		"passed on from CUDA": {"[1,7]<stderr>:RuntimeError: CUDA error: hardware stack error", Failure{Line: 1, Layer: "CUDA", Rank: "7"}},
		"passed on by NCCL":   {" 12: node03:1:2 [0] NCCL WARN NET/OFI Something new", Failure{Line: 1, Layer: "libfabric", Rank: "12", Host: "node03"}},
		"UCX":                 {"[1700000000.1] [node04:4100 :0] ucp_ep.c:1 UCX  ERROR something new", Failure{Line: 1, Layer: "UCX", Host: "node04"}},
		"in a journal": {
			"Dec  1 10:00:01 node05 cron[9]: ERROR (getpwnam)\nDec  1 10:00:02 node05 kernel: NVRM: Xid (PCI:0000:01:00): 999, new\n",
			Failure{Line: 2, Layer: "the GPU's kernel driver", Host: "node05"},
		},
		"general, then a cascade": {"ERROR no such data set\n" + steps + peerGone, Failure{Line: 1, Layer: "the launcher or another program"}},
		"general, at the end":     {steps + "error: no such data set\n", Failure{Line: lastLines + 1, Layer: "the launcher or another program"}},
		"general, and survived":   {"ERROR retrying\n" + steps, Failure{}},
		"in a later window": {
			started + strings.Repeat(peerGone, 3*maxExamined) + "[rank11]: KeyError: 'label'",
			Failure{Line: 3*maxExamined + 2, Layer: "the program", Rank: "11", Host: "node02"},
		},
	} {
		for _, form := range []string{"CRLF", "UTF-16LE", "gzip", "colours by grep"} {
			var got Failure
			if first := diagnose(t, forms[form](c.log)).FirstError; first != nil {
				got = *first
			}
			if got.Text, got.Next = "", ""; got != c.want {
				t.Errorf("%s, %s: got %+v, want %+v", name, form, got, c.want)
			}
		}
	}
}

func TestAnUnknownErrorGetsANextStep(t *testing.T) {
	for log, want := range map[string]string{
		started + peerGone + unknown: "First error (line 3, rank 11, host node02), from NCCL:\n   " + unknown + "   next: export NCCL_DEBUG=INFO",
		peerGone:                     "not in this log",
		notReady:                     notReady + "\n\n1. fabric-manager-not-running",
	} {
		var out strings.Builder
		if err := diagnose(t, log).WriteText(&out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("got %v and\n%s\nwant %q", err, &out, want)
		}
	}
}

func TestAnUnknownErrorGetsGuesses(t *testing.T) {
	usual := []string{"known-bug", "library-version-wrong", "bootstrap-network"}
	steps := strings.Repeat("step 1 | loss 2.4\n", lastLines)
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"at the log's end":       {steps + unknown, usual},
		"before a long cascade":  {unknown + peerGone + steps, usual},
		"outlived":               {unknown + steps, nil},
		"in a test that passed":  {unknown + "# Out of bounds values : 0 OK", nil},
		"explained by a note":    {unknown + "CUDA out of memory", nil},
		"explained by a rule":    {unknown + "CUDA driver is a stub library", nil},
		"only a cascade":         {peerGone, nil},
		"in the program's layer": {"KeyError: 'label'", nil},
	} {
		if got := diagnose(t, c.log).guesses(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnUnknownErrorIsPlacedByItsSourceFile(t *testing.T) {
	const inSocket = "node02:4100:4121 [3] misc/socket.cc:10 NCCL WARN A message of the future\n"
	for name, c := range map[string]struct {
		log  string
		want bool
	}{
		"alone":                  {inSocket, true},
		"before its wrapper":     {inSocket + wrapper, true},
		"wrapped":                {strings.Replace(inSocket, " NCCL", "\nNCCL", 1), true},
		"only in a trace":        {"NCCL INFO misc/socket.cc:49 -> 3\n" + unknown, false},
		"outlived":               {inSocket + strings.Repeat("step 1 | loss 2.4\n", lastLines), false},
		"in a test that passed":  {inSocket + "# Out of bounds values : 0 OK", false},
		"after the program's":    {"KeyError: 'label'\n" + inSocket, false},
		"with a note":            {inSocket + "CUDA out of memory", false},
		"with a vague rule":      {inSocket + "Host key verification failed", false},
		"a message that follows": {"misc/socket.cc:50 NCCL WARN socketProgress: Connection closed by remote peer", false},
	} {
		if got := diagnose(t, c.log).cites("nccl-in-sockets"); got != c.want {
			t.Errorf("%s: cited is %v", name, got)
		}
	}
}

func TestAGuessDoesNotPassForAFinding(t *testing.T) {
	d := diagnose(t, unknown)
	var out strings.Builder
	if err := d.WriteText(&out); err != nil {
		t.Fatal(err)
	}
	data, err := json.Marshal(d)
	if err != nil {
		t.Fatal(err)
	}
	printed := out.String() + string(data)
	for _, want := range []string{"Nothing in this log points to", "Guesses, without evidence", "\n?  bootstrap-network\n", `"findings":[]`, `"guesses":[{"cause":`} {
		if !strings.Contains(printed, want) {
			t.Errorf("%q is not in\n%s", want, printed)
		}
	}
	for _, ofFinding := range []string{"\n1. ", "fix:", "fault:", `"fix"`, `"fault"`, `"confidence"`} {
		if strings.Contains(printed, ofFinding) {
			t.Errorf("%q is in\n%s", ofFinding, printed)
		}
	}
}

func TestLayers(t *testing.T) {
	layers := mustBook(t).Layers
	if len(layers) > 64 {
		t.Errorf("a mark has no room for %d layers", len(layers))
	}
	for _, l := range layers {
		if out, err := exec.Command("bash", "-n", "-c", l.Next).CombinedOutput(); err != nil {
			t.Errorf("%s: %q is no command: %v: %s", l.Name, l.Next, err, out)
		}
	}
}

func TestAModulesBuildGetsTheBuildersAnswer(t *testing.T) {
	const (
		before = "DKMS make.log for example-1.0 for kernel 6.8.0-45-generic (x86_64)\n"
		after  = "\nmake[2]: *** [scripts/Makefile.build:252: a.o] Error 1\nb.c:1:1: error: a later one\n"
	)
	for _, line := range []string{
		"a.c:9:2: error: ‘struct page’ has no member named ‘index’",
		"a.c:1:10: fatal error: nv-p2p.h: No such file or directory",
		"a.c:9:1: fatal error: error writing to /tmp/cc1.s: No space left on device",
		"ERROR: modpost: GPL-incompatible module a.ko uses GPL-only symbol 'b'",
		`ERROR: modpost: "ib_register_peer_memory_client" [a.ko] undefined!`,
		"cc: error: unrecognized command-line option ‘-fnew’",
		"/bin/sh: 1: gcc-12: not found",
		"/bin/sh: 1: cc: not found",
		"make[3]: gcc-12: No such file or directory",
		"/bin/sh: line 1: g++: command not found",
		"scripts/basic/fixdep: /lib/libc.so.6: version `GLIBC_2.34' not found",
		"make[1]: *** /lib/modules/6.8.0-45-generic/build: No such file or directory.  Stop.",
		"make[1]: *** No rule to make target 'modules'.  Stop.",
		"Hunk #7 FAILED at 118.",
		"can't find file to patch at input line 3",
	} {
		log := before + line + after
		for _, form := range []string{"CRLF", "mail", "colours", "JSON"} {
			d := diagnose(t, forms[form](log))
			if len(d.Findings) == 0 || !slices.Contains(d.Findings[0].Lines, 2) && form != "JSON" ||
				!strings.Contains(kbuild.Explain(log), "cause is "+d.Findings[0].Cause+".") {
				t.Errorf("%s: got %v, and the builder says that %s", form, d.causes(), kbuild.Explain(log))
			}
		}
	}
	if d := diagnose(t, "train.c:9:2: error: expected ‘;’"); len(d.Findings) > 0 || d.FirstError.Layer != "the build tools" {
		t.Errorf("a program's build gives %+v", d)
	}
}
