package child

import (
	"context"
	"sync"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/task"
)

// backlog is more notes than can be on their way: an end sends one and then waits for one.
const backlog = 8

// End is one end of a test, in a child here or on a peer. The other end has left when in closes.
type End func(ctx context.Context, in <-chan task.Note, out chan<- task.Note) task.Result

// Outcome is the result of a test with two ends.
type Outcome struct {
	Results [2]task.Result
	// Blamed is the end whose failure came first and was its own, or -1 if both ends succeeded.
	Blamed int
}

// Together runs two ends and carries notes between them.
func Together(ctx context.Context, ends [2]End) Outcome {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	notes := [2]chan task.Note{NewNotes(), NewNotes()}
	o := Outcome{Blamed: -1}
	var first sync.Once
	var group sync.WaitGroup
	for rank, end := range ends {
		group.Go(func() {
			defer close(notes[rank])
			o.Results[rank] = end(ctx, notes[1-rank], notes[rank])
			if f := o.Results[rank].Failure; f != nil && f.Step != failure.Wait && f.Kind != failure.Stopped {
				// The other end may be inside a library, waiting for this one for ever.
				first.Do(func() { o.Blamed = rank; cancel() })
			}
		})
	}
	group.Wait()
	for rank, result := range o.Results {
		if o.Blamed < 0 && result.Failure != nil {
			o.Blamed = rank
		}
	}
	return o
}

// NewNotes makes a channel for one direction of a test's notes.
func NewNotes() chan task.Note { return make(chan task.Note, backlog) }

// Offer never blocks. Only an end that breaks the protocol loses a note, and its test then runs into the deadline.
func Offer(to chan<- task.Note, note task.Note) {
	select {
	case to <- note:
	default:
	}
}
