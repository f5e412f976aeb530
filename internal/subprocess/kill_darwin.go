package subprocess

import "syscall"

// macOS has no such signal.
func killWithParent(*syscall.SysProcAttr) {}
