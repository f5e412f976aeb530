//go:build azure

package azure

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/candidate"
	"github.com/hpcimage/packer-plugin-hpc/internal/diskfile"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/armtest"
)

// BenchmarkUpload runs `hpcimage upload` on a qcow2 disk of 64 GiB. Its data lies all over it: long runs, and small
// files with zeros between them.
func BenchmarkUpload(b *testing.B) {
	const size, places = 64 << 30, 32
	patch := make([]byte, 9<<20)
	_, _ = rand.Read(patch)
	for at := 8 << 20; at < len(patch); at += 16 << 10 {
		clear(patch[at+5000 : at+16<<10])
	}
	var nonZero int64
	raw, err := os.Create(filepath.Join(b.TempDir(), "disk.raw"))
	must(b, err)
	for i := range int64(places) {
		_, err = raw.WriteAt(patch, i*(size-int64(len(patch)))/(places-1)/4096*4096)
		must(b, err)
		nonZero += int64(len(patch) - bytes.Count(patch, []byte{0}))
	}
	must(b, raw.Truncate(size))
	must(b, raw.Close())

	s := armtest.Start(b)
	s.Pages = startAzurite(b)
	s.Define("image", "")
	sh, c := shell{b, s.Env(100 * time.Millisecond)}, armtest.Local(b)
	c.Disk = candidate.Disk{File: "image.qcow2", Format: diskfile.QCOW2}
	sh.want(0, "", "qemu-img", "convert", "-O", diskfile.QCOW2, raw.Name(), c.DiskPath())
	c.Disk.SHA256, err = diskfile.Digest(b.Context(), c.DiskPath())
	must(b, err)
	must(b, c.Save())

	b.ResetTimer()
	version, state := sh.run(hpcimage, "upload", c.Dir, "images/hpc/image")
	b.StopTimer()
	if !state.Success() {
		b.Fatal(state)
	}
	blob := s.File(strings.TrimSpace(version))
	sh.want(0, "(68719476736 bytes)", "qemu-img", "info", "-f", "vpc", blob)
	sameData(b, raw.Name(), blob)
	ratio, peak := float64(s.History().PageBytes)/float64(nonZero), float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6
	b.ReportMetric(ratio, "sent/non-zero")
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(float64(nonZero)/1e6, "non-zero-MB")
	if ratio > 1.1 || peak > 200 {
		b.Errorf("it sent %.3f times the non-zero bytes, with %.0f MB of memory", ratio, peak)
	}
}

// sameData lets qemu-img see both as sparse files. Read as a VHD, all 64 GiB would count as data.
func sameData(b *testing.B, raw, blob string) {
	view := []string{"driver=raw,file.filename=" + raw, "driver=raw,size=68719476736,file.filename=" + blob}
	shell{TB: b}.want(0, "identical", "qemu-img", slices.Concat([]string{"compare", "--image-opts"}, view)...)
}
