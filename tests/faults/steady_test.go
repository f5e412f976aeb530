//go:build faults

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

func TestSteady(t *testing.T) {
	untouched := load(t, *candidateDir)
	m, err := untouched.Manifest()
	must(t, err)
	for i := range 5 {
		t.Run(fmt.Sprint(m.Kernel, "-", i+1), func(t *testing.T) {
			c := copyOf(t, untouched)
			r := validate(t, c)
			mustPass(t, r)
			console, err := os.ReadFile(filepath.Join(c.Dir, "console-qemu.log"))
			must(t, err)
			if strings.Contains(string(console), "Rebuild Dynamic Linker Cache...") {
				t.Error("the first boot has repeated the build's work")
			}
			mustSpare(t, r)
			moved := slices.ContainsFunc(r.Checks, func(c report.Check) bool { return c.Name() == report.CheckHostMemory && c.Status == report.Pass })
			if moved != m.Expect.SoftRoCE || moved == strings.Contains(r.Listing(), "no bytes moved") {
				t.Errorf("the report is not plain about whether bytes moved:\n%s", r.Listing())
			}
		})
	}
}

// mustSpare fails if a sound boot has seemed to change the software, which costs time and shows in no verdict.
func mustSpare(t testing.TB, r report.Report) {
	t.Helper()
	if !strings.Contains(r.Listing(), "the initramfs is the one that was inspected") {
		t.Error("the boot has inspected the software again")
	}
}

func TestEvidenceIsAboutThoseBytes(t *testing.T) {
	untouched, published := load(t, *candidateDir), t.TempDir()
	c := copyOf(t, untouched)
	must(t, os.Remove(c.DiskPath()))
	run(t, "", "cp", untouched.DiskPath(), c.DiskPath())
	mustPass(t, validate(t, c))
	publish := func() outcome { return hpcimage(t, "publish", "--require", "booted", c.Dir, published) }
	publish().want(t, exit.Passed, "level booted")
	before := contentOf(published)
	hpcimage(t, "publish", c.Dir, published).want(t, exit.Incomplete, "level gpu is required")

	run(t, "", "qemu-io", "-f", c.Disk.Format, "-c", "write -P 1 512k 1", c.DiskPath())
	publish().want(t, exit.Image, "the disk was changed after it was sealed and validated")

	// With its digest put right, the edited disk is another image, and is offered with the first one's report.
	c = load(t, c.Dir)
	var err error
	c.Disk.SHA256, err = diskfile.Digest(t.Context(), c.DiskPath())
	must(t, err)
	must(t, c.Save())
	publish().want(t, exit.Image, "is about another image")
	if contentOf(published) != before {
		t.Error("the published image has changed")
	}
}

// BenchmarkVerdict compares all of `hpcimage validate` with a boot that ends at its first command over SSH.
// That boot has the same firmware and no placeholder, so it loads no NVIDIA driver.
func BenchmarkVerdict(b *testing.B) {
	c := load(b, *candidateDir)
	spec := qemu.Spec{Disk: c.DiskPath(), Format: c.Disk.Format, Console: filepath.Join(b.TempDir(), "console"), SecureBoot: c.Certificate != nil}
	boot := func() {
		running, err := qemu.Start(b.Context(), spec)
		must(b, err)
		defer running.Stop()
		login, err := running.Connect(b.Context())
		must(b, err)
		defer login.Close()
		_, err = login.Output(b.Context(), "true")
		must(b, err)
	}
	var bare, verdict cost
	for b.Loop() {
		before := [2]cost{bare, verdict}
		bare.add(b, boot)
		var r report.Report
		verdict.add(b, func() { r = validate(b, copyOf(b, c)) })
		mustPass(b, r)
		mustSpare(b, r)
		b.Logf("bare %.0f s, verdict %.0f s", bare.wall-before[0].wall, verdict.wall-before[1].wall)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(bare.wall/float64(b.N), "s/bare")
	b.ReportMetric(verdict.wall/float64(b.N), "s/verdict")
	b.ReportMetric(verdict.wall/bare.wall, "verdict/bare")
	b.ReportMetric(verdict.cpu/bare.cpu, "verdict/bare-in-CPU")
}

// cost is in seconds. The children's CPU time depends less on the host's other work than the clock does.
type cost struct{ wall, cpu float64 }

func (c *cost) add(b *testing.B, work func()) {
	used := func() float64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	began, before := time.Now(), used()
	work()
	c.wall, c.cpu = c.wall+time.Since(began).Seconds(), c.cpu+used()-before
}
