// Package subprocess ties a child process to this one.
package subprocess

import "syscall"

// Attributes end a child with the thread that starts it, where the system can. In a group of its own the child
// does not see Ctrl-C, which would look like a failure of its own.
func Attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true}
	killWithParent(attributes)
	return attributes
}
