// Package child runs each test in a process of its own, as an ordinary user and with a deadline.
package child

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/task"
)

// name is a child's argv[0], by which it knows itself and an administrator knows it.
const name = "hpcprobe-test"

// order is the first thing that a child reads. Notes from the test's other end follow, and null ends them.
type order struct {
	Task    task.Task `json:"task"`
	Memlock *uint64   `json:"memlock"`
}

// Main returns at once unless this process is a child. Then it runs the test and exits.
func Main() {
	if os.Args[0] != name {
		return
	}
	if err := obey(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func obey() error {
	// A GPU context and a set of capabilities both belong to a thread.
	runtime.LockOSThread()
	dl.Unbuffer()
	input := json.NewDecoder(os.Stdin)
	var o order
	if err := input.Decode(&o); err != nil {
		return fmt.Errorf("reading the test: %w", err)
	}
	if err := becomeOrdinary(o.Memlock); err != nil {
		return err
	}
	notes := NewNotes()
	go listen(input, notes)
	// Libraries print to the standard streams, so messages have a pipe of their own.
	unix.CloseOnExec(3)
	output := json.NewEncoder(os.NewFile(3, "messages"))
	task.Run(o.Task, notes, func(m task.Message) {
		if output.Encode(m) != nil {
			os.Exit(1)
		}
	})
	return nil
}

// listen ends the process when the parent has gone, even if the test is stuck inside a library.
func listen(input *json.Decoder, notes chan<- task.Note) {
	for {
		var note task.Note
		if input.Decode(&note) != nil {
			os.Exit(1)
		}
		notes <- note
	}
}

// becomeOrdinary gives up what a job would not have. With CAP_SYS_ADMIN any driver maps the doorbell, and with
// CAP_IPC_LOCK no memlock limit applies.
func becomeOrdinary(memlock *uint64) error {
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if memlock == nil {
		return nil
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return fmt.Errorf("reading the memlock limit: %w", err)
	}
	limit.Cur = min(*memlock, limit.Max)
	if err := unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return fmt.Errorf("setting the memlock limit: %w", err)
	}
	return nil
}
