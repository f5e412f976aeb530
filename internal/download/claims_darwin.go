package download

import "golang.org/x/sys/unix"

// These locks belong to the process, which is enough since pruning has one of its own.
const (
	tryLock     = unix.F_SETLK
	waitForLock = unix.F_SETLKW
)
