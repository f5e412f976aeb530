package builder

import (
	"context"
	"errors"
	"regexp"

	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
)

var errCancelled = exit.With(exit.Incomplete, errors.New("the build was cancelled"))

// How the C library, Go, GCC and apt say that the host has run out of something. Any step can meet that.
var exhausted = regexp.MustCompile(`(?i)no space left on device|disk quota exceeded|cannot allocate memory|Killed signal terminated program|` +
	`You don't have enough free space`)

// blame says whose fault a failed build is.
func blame(err error) exit.Status {
	if exhausted.MatchString(err.Error()) {
		return exit.Host
	}
	return exit.Of(err)
}

// Failure is why a build has ended without a candidate. err is what its Runner has returned.
func Failure(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return errCancelled
	}
	// A stage gives its error a status, so one without comes from the template's provisioners.
	return exit.With(exit.Image, err)
}
