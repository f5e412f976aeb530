package communicator

import (
	"context"
	"io"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"
)

// Connection is any builder's communicator, as a live machine needs it.
type Connection struct{ Comm packersdk.Communicator }

// Run implements live.Connection.
func (c Connection) Run(ctx context.Context, command string, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
	cmd := &packersdk.RemoteCmd{Command: command, Stdin: stdin, Stdout: stdout, Stderr: stderr}
	if err := c.Comm.Start(ctx, cmd); err != nil {
		return 0, err
	}
	ended := make(chan int, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case status = <-ended:
		return status, nil
	}
}
