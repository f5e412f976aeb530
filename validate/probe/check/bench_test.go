package check

import (
	"crypto/sha256"
	"os"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/rootfs"
)

// BenchmarkRoot inspects the tree that HPCPROBE_BENCH_ROOT names, or else the small one of these tests.
// Its yardstick is the least that an inspection has to do: hash the promised files, one after the other.
func BenchmarkRoot(b *testing.B) {
	o := Options{Root: os.Getenv("HPCPROBE_BENCH_ROOT"), Require: report.Inspected}
	if o.Root == "" {
		o.Root = newImage(b).Dir
	}
	inspect := func() {
		if r, err := Run(b.Context(), o); err != nil || r.Verdict != report.Passed {
			b.Fatalf("%v\n%s", err, r.Listing())
		}
	}
	s, err := newSystem(b.Context(), rootfs.Root(o.Root), atRest, o)
	if err != nil {
		b.Fatal(err)
	}
	inspect() // fills the page cache
	var hashing time.Duration
	for b.Loop() {
		inspect()
		b.StopTimer()
		began := time.Now()
		for _, f := range s.expect.Files {
			_, _ = s.digest(sha256.New(), f.Path)
		}
		hashing += time.Since(began)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(hashing), "x-hashing")
}
