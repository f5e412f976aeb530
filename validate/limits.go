package validate

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// lastWords bounds what is asked of a machine after the time limit or Ctrl-C.
const lastWords = 45 * time.Second

// Afterwards is a context for a last question or for tidying up, which briefly outlasts ctx.
func Afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), lastWords)
}

// Timeout is the cause of a context that ran out of time.
type Timeout time.Duration

func (t Timeout) Error() string { return fmt.Sprintf("the time limit of %s ran out", time.Duration(t)) }

// TimedOut reports whether one of the gate's time limits has caused err.
func TimedOut(err error) bool { return errors.As(err, new(Timeout)) }

func withLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, Timeout(limit))
}
