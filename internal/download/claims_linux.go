package download

import "golang.org/x/sys/unix"

// These locks belong to the open file, so that the stores of one process do not share them.
const (
	tryLock     = unix.F_OFD_SETLK
	waitForLock = unix.F_OFD_SETLKW
)
