package vhd

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/pageblob"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("qemu-img", args...).CombinedOutput(); err != nil {
		t.Fatalf("qemu-img %s: %v\n%s", args, err, out)
	}
}

// patchy writes a disk with one long run, and many short ones with short gaps.
func patchy(t *testing.T) (path string, nonZero int64) {
	random, data := rand.New(rand.NewPCG(1, 2)), make([]byte, 23*mib)
	copy(data[3*mib-7:], bytes.Repeat([]byte("long"), 6*mib/4))
	for at := 12 * mib; at < 14*mib; at += 8192 {
		copy(data[at+random.IntN(4096):], bytes.Repeat([]byte{1}, random.IntN(4096)))
	}
	data[len(data)-1] = 1
	for p := range slices.Chunk(data, page) {
		if !bytes.Equal(p, zeroPage[:]) {
			nonZero += page
		}
	}
	path = filepath.Join(t.TempDir(), "a:disk, raw")
	must(t, os.WriteFile(path, data, 0o644))
	return path, nonZero
}

// blobServer takes pages until it has had limit bytes.
type blobServer struct {
	sync.Mutex
	data   []byte
	ranges []span
	limit  int
}

func (b *blobServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.Lock()
	defer b.Unlock()
	if r.Method == http.MethodGet {
		slices.SortFunc(b.ranges, func(x, y span) int { return int(x.start - y.start) })
		fmt.Fprint(w, "<PageList>")
		for _, s := range b.ranges {
			fmt.Fprintf(w, "<PageRange><Start>%d</Start><End>%d</End></PageRange>", s.start, s.end)
		}
		fmt.Fprint(w, "</PageList>")
		return
	}
	var s span
	if _, err := fmt.Sscanf(r.Header.Get("x-ms-range"), "bytes=%d-%d", &s.start, &s.end); err != nil || len(body) > min(b.limit, 4*mib) {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	b.limit, b.ranges = b.limit-copy(b.data[s.start:], body), append(b.ranges, s)
	w.WriteHeader(http.StatusCreated)
}

func send(t *testing.T, path string, b *blobServer) (Stats, error) {
	t.Helper()
	image, err := Open(t.Context(), path, [16]byte{1})
	must(t, err)
	defer image.Close()
	if b.data == nil {
		b.data = make([]byte, image.Size())
	}
	server := httptest.NewServer(b)
	defer server.Close()
	client, err := pageblob.NewClientWithNoCredential(server.URL+"/account/container/blob", nil)
	must(t, err)
	return image.Send(t.Context(), client, func(string) {})
}

func TestBlobIsTheDiskAsAVHD(t *testing.T) {
	raw, nonZero := patchy(t)
	run(t, "convert", "-O", "qcow2", raw, raw+".qcow2")
	run(t, "convert", "-O", "qcow2", "-c", raw, raw+".packed")
	for _, path := range []string{raw, raw + ".qcow2", raw + ".packed"} {
		b := &blobServer{limit: 1 << 30}
		stats, err := send(t, path, b)
		if must(t, err); stats.NonZero != nonZero || stats.Sent > nonZero*11/10 || len(b.ranges) > 200 {
			t.Errorf("%s: of %d bytes, %+v in %d requests", path, nonZero, stats, len(b.ranges))
		}
		must(t, os.WriteFile(path+".vhd", b.data, 0o644))
		run(t, "compare", "-f", "vpc", "-F", "raw", path+".vhd", raw)
	}
}

func TestSecondTrySendsOnlyTheRest(t *testing.T) {
	raw, _ := patchy(t)
	whole, cut := &blobServer{limit: 1 << 30}, &blobServer{limit: 5 * mib}
	all, err := send(t, raw, whole)
	must(t, err)
	if _, err := send(t, raw, cut); err == nil {
		t.Fatal("the first try did not fail")
	}
	had := int64(5*mib - cut.limit)
	cut.limit = 1 << 30
	rest, err := send(t, raw, cut)
	if must(t, err); had+rest.Sent != all.Sent || !bytes.Equal(cut.data, whole.data) {
		t.Errorf("%d and %d bytes of %d", had, rest.Sent, all.Sent)
	}
}

func TestSizesThatAzureRefuses(t *testing.T) {
	for _, size := range []string{"19M", "20481K", "2041G"} {
		path := filepath.Join(t.TempDir(), "disk")
		run(t, "create", "-f", "qcow2", path, size)
		if _, err := Open(t.Context(), path, [16]byte{}); !strings.Contains(fmt.Sprint(err), "whole MiB") {
			t.Errorf("%s: %v", size, err)
		}
	}
}
