package component

import (
	"context"
	"errors"
	"regexp"

	"github.com/hashicorp/packer-plugin-sdk/multistep"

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

// Failure is why Packer's runner has halted a build.
func Failure(ctx context.Context, state multistep.StateBag) error {
	err, failed := state.Get("error").(error)
	if !failed || ctx.Err() != nil {
		return errCancelled
	}
	// Our own steps give their errors a status, so this is one of the template's provisioners.
	return exit.With(exit.Image, err)
}
