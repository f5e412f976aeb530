package download

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	content = bytes.Repeat([]byte("0123456789"), 1000)
	sum     = fmt.Sprintf("%x", sha256.Sum256(content))
)

func init() { firstPause = time.Millisecond }

func whole(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func half(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:len(content)/2])
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// serve answers with each handler in turn, and then stays with the last. ranges lists each request's Range header.
func serve(t *testing.T, handlers ...http.HandlerFunc) (locate func() (string, error), ranges func() []string) {
	var mutex sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		handler := handlers[min(len(seen), len(handlers)-1)]
		seen = append(seen, r.Header.Get("Range"))
		mutex.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	locate = func() (string, error) {
		return Join(strings.Replace(server.URL, "//", "//me:s3cret@", 1)+"/t/s3cret?token=s3cret", "file"), nil
	}
	return locate, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(seen)
	}
}

func TestTransfersRetryAndResume(t *testing.T) {
	deaf := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
	for name, c := range map[string]struct {
		handlers []http.HandlerFunc
		left     string
		ranges   []string
	}{
		"busy":             {[]http.HandlerFunc{status(503), status(429), whole}, "", []string{"", "", ""}},
		"broken off":       {[]http.HandlerFunc{half, whole}, "", []string{"", "bytes=5000-"}},
		"no ranges":        {[]http.HandlerFunc{half, deaf}, "", []string{"", "bytes=5000-"}},
		"earlier run":      {[]http.HandlerFunc{whole}, "012", []string{"bytes=3-"}},
		"damaged leftover": {[]http.HandlerFunc{whole}, "xyz", []string{"bytes=3-", ""}},
		"leftover too big": {[]http.HandlerFunc{whole}, string(content) + "x", []string{"bytes=10001-", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			store := Store{Dir: t.TempDir()}
			if c.left != "" {
				write(t, filepath.Join(store.Dir, sum+".part"), c.left)
			}
			locate, ranges := serve(t, c.handlers...)
			wantContent(t, store, locate)
			if !slices.Equal(ranges(), c.ranges) {
				t.Errorf("asked for %q, want %q", ranges(), c.ranges)
			}
		})
	}
}

func TestAStalledTransferIsStartedAgain(t *testing.T) {
	defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
	stallLimit = 500 * time.Millisecond
	locate, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { half(w, r); <-r.Context().Done() }, whole)
	wantContent(t, Store{Dir: t.TempDir()}, locate)
}

func TestFailuresAreToldApartAndHoldNoSecret(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    error
		tries   int
	}{
		"gone":      {status(404), ErrGone, 1},
		"forbidden": {status(403), errRefused, 1},
		"other":     {status(200), ErrChecksum, 1},
		"down":      {status(502), nil, attempts},
		"hangs up":  {hangUp, nil, attempts},
	} {
		store := Store{Dir: t.TempDir()}
		locate, ranges := serve(t, c.handler)
		_, err := store.Get(t.Context(), sum, locate)
		if err == nil || c.want != nil && !errors.Is(err, c.want) || len(ranges()) != c.tries || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: after %d tries: %v", name, len(ranges()), err)
		}
		if _, err := os.Stat(filepath.Join(store.Dir, sum)); err == nil {
			t.Errorf("%s: the store has the file", name)
		}
	}
}

func TestAFileIsDownloadedOnceAndAgainIfItIsDamaged(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	locate, ranges := serve(t, whole)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() { wantContent(t, store, locate) })
	}
	group.Wait()
	write(t, filepath.Join(store.Dir, sum), "damaged")
	if wantContent(t, store, locate); len(ranges()) != 2 {
		t.Errorf("%d downloads, want 2", len(ranges()))
	}
}

func TestTakeStoresAFileUnderItsDigest(t *testing.T) {
	store := Store{Dir: t.TempDir()}
	locate, _ := serve(t, half, whole)
	address, _ := locate()
	if got, err := store.Take(t.Context(), address); got != sum || err != nil {
		t.Fatalf("got %s, %v", got, err)
	}
	wantContent(t, store, func() (string, error) { return "", errors.New("the store should have it") })
}

func TestCancellingEndsTheRetries(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	locate, ranges := serve(t, func(w http.ResponseWriter, _ *http.Request) { cancel(); w.WriteHeader(http.StatusBadGateway) })
	if _, err := (Store{Dir: t.TempDir()}).Get(ctx, sum, locate); !errors.Is(err, context.Canceled) || len(ranges()) != 1 {
		t.Errorf("after %d tries: %v", len(ranges()), err)
	}
}

func TestJoinEscapesThePathAndKeepsTheQueryLast(t *testing.T) {
	if got := Join("https://mirror.example/a/?sig=x", "CUDA 12/g++_1%.deb"); got != "https://mirror.example/a/CUDA%2012/g%2B%2B_1%25.deb?sig=x" {
		t.Error(got)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, store Store, locate func() (string, error)) {
	t.Helper()
	path, err := store.Get(t.Context(), sum, locate)
	if got, _ := os.ReadFile(path); err != nil || !bytes.Equal(got, content) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}
