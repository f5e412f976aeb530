package vhd

import (
	"bytes"
	"context"
	"crypto/md5"
	"fmt"
	"sort"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/pageblob"
	"golang.org/x/sync/errgroup"
)

const (
	// window is the most that Azure takes in one request.
	window  = 4 * mib
	workers = 12
	// A request costs more than a short gap of zeros, so such gaps go along, up to one byte in this many.
	slack      = 12
	longestGap = 64 << 10
)

// Stats count an upload's bytes.
type Stats struct {
	// NonZero is in pages that hold anything but zeros.
	NonZero, Sent int64
}

type span struct{ start, end int64 }

// Send fills a blob of the image's size, which is new or has been partly filled from this very image.
// A new page blob reads as zeros, so those are not sent.
func (m *Image) Send(ctx context.Context, to *pageblob.Client, say func(string)) (Stats, error) {
	have := written(ctx, to)
	if have != nil {
		say("Going on with an earlier upload")
	}
	var sent atomic.Int64
	put := func(ctx context.Context, data []byte, at int64) error {
		if i := sort.Search(len(have), func(i int) bool { return have[i].end > at }); i < len(have) && have[i].start <= at && at+int64(len(data)) <= have[i].end {
			return nil
		}
		sum := md5.Sum(data)
		_, err := to.UploadPages(ctx, streaming.NopCloser(bytes.NewReader(data)), blob.HTTPRange{Offset: at, Count: int64(len(data))},
			&pageblob.UploadPagesOptions{TransactionalValidation: blob.TransferValidationTypeMD5(sum[:])})
		sent.Add(int64(len(data)))
		return err
	}
	var c cutter
	group, running := errgroup.WithContext(ctx)
	buffers := make(chan []byte, workers)
	for range workers {
		buffers <- nil
	}
	starts, shown := m.windows(), time.Now()
	for i, start := range starts {
		buffer := <-buffers
		if buffer == nil {
			buffer = make([]byte, window)
		}
		if err := m.read(buffer, start); err != nil || running.Err() != nil {
			group.Go(func() error { return err })
			break
		}
		spans := c.cut(buffer)
		group.Go(func() error {
			defer func() { buffers <- buffer }()
			for _, s := range spans {
				if err := put(running, buffer[s.start:s.end], start+s.start); err != nil {
					return err
				}
			}
			return nil
		})
		if time.Since(shown) > 15*time.Second {
			shown = time.Now()
			say(fmt.Sprintf("Uploading: %d%%, %d MiB sent", 100*i/len(starts), sent.Load()/mib))
		}
	}
	err := group.Wait()
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = put(ctx, m.footer(), m.size)
	}
	if err == nil {
		say(fmt.Sprintf("Sent %d MiB of a disk of %d MiB", sent.Load()/mib, m.size/mib))
	}
	return Stats{NonZero: c.nonZero, Sent: sent.Load()}, err
}

// written lists what the blob has. If it will not say, everything is sent again, which does no harm.
func written(ctx context.Context, to *pageblob.Client) (have []span) {
	for pager := to.NewGetPageRangesPager(nil); pager.More(); {
		list, err := pager.NextPage(ctx)
		if err != nil {
			return nil
		}
		for _, r := range list.PageRange {
			if r.Start == nil || r.End == nil {
				return nil
			}
			if last := len(have) - 1; last >= 0 && have[last].end == *r.Start {
				have[last].end = *r.End + 1
			} else {
				have = append(have, span{*r.Start, *r.End + 1})
			}
		}
	}
	return have
}

// windows lists the starts of those that hold any data.
func (m *Image) windows() (starts []int64) {
	next := int64(0)
	for _, e := range m.extents {
		for next = max(next, e.Start/window*window); next < e.Start+e.Length; next += window {
			starts = append(starts, next)
		}
	}
	return starts
}

func (m *Image) read(buffer []byte, start int64) error {
	clear(buffer)
	first := sort.Search(len(m.extents), func(i int) bool { return m.extents[i].Start+m.extents[i].Length > start })
	for _, e := range m.extents[first:] {
		from, to := max(e.Start, start), min(e.Start+e.Length, start+window)
		if from >= to {
			break
		}
		if _, err := m.file.ReadAt(buffer[from-start:to-start], *e.Offset+from-e.Start); err != nil {
			return fmt.Errorf("reading %s: %w", m.file.Name(), err)
		}
	}
	return nil
}

// cutter decides what to send of each window in turn.
type cutter struct{ nonZero, zeros int64 }

var zeroPage [page]byte

func (c *cutter) cut(data []byte) (spans []span) {
	for at := int64(0); at < int64(len(data)); at += page {
		if bytes.Equal(data[at:at+page], zeroPage[:]) {
			continue
		}
		c.nonZero += page
		if last := len(spans) - 1; last >= 0 {
			if gap := at - spans[last].end; gap <= longestGap && (c.zeros+gap)*slack <= c.nonZero {
				c.zeros, spans[last].end = c.zeros+gap, at+page
				continue
			}
		}
		spans = append(spans, span{at, at + page})
	}
	return spans
}
