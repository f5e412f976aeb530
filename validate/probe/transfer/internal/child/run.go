package child

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/task"
)

// grace is how long a killed child may take to go. One that is stuck in a driver never does.
const grace = 3 * time.Second

// Spec is a test and how to run it.
type Spec struct {
	Task     task.Task
	User     User
	Env      []string // added to the user's
	Deadline time.Duration
}

// Run runs a test that has one end.
func (s Spec) Run(ctx context.Context) task.Result { return s.End(ctx, nil, nil) }

// End runs one end of a test. It always has a result: a hang or a crash is a failure at the last step announced.
func (s Spec) End(ctx context.Context, in <-chan task.Note, out chan<- task.Note) task.Result {
	if ctx.Err() != nil {
		return failed(failure.Start, failure.Stopped, "the run was stopped")
	}
	p, err := s.start()
	if err != nil {
		return failed(failure.Start, failure.Other, err.Error())
	}
	result := p.follow(ctx, s.Deadline, in, out)
	p.stop()
	result.Log = p.log.String()
	return result
}

type process struct {
	cmd      *exec.Cmd
	input    chan<- task.Note
	messages <-chan task.Message
	exited   <-chan struct{}
	log      *tail
}

func (s Spec) start() (*process, error) {
	first, err := json.Marshal(order{s.Task, s.User.Memlock})
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	log := &tail{}
	cmd := &exec.Cmd{
		// The link works even where the user may not enter the program's folder.
		Path: "/proc/self/exe", Args: []string{name}, Dir: "/",
		// Go's preemption signal would interrupt the libraries' system calls.
		Env:    slices.Concat(s.User.Env, s.Env, []string{"GODEBUG=asyncpreemptoff=1", "GOTRACEBACK=none"}),
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{writer}, WaitDelay: grace,
		SysProcAttr: &syscall.SysProcAttr{Credential: s.User.credential, Setpgid: true},
	}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		reader.Close()
		return nil, fmt.Errorf("running this program as %s: %w", s.User.Name, err)
	}
	if limit := s.User.Memlock; limit != nil {
		// Only the parent can raise a limit. Where it may not, no login could either, and the child lowers its own.
		_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: *limit, Max: *limit}, nil)
	}
	input, messages, exited := NewNotes(), make(chan task.Message), make(chan struct{})
	input <- first
	go func() {
		for line := range input {
			// A child that has gone is noticed by its messages ending.
			_, _ = stdin.Write(append(line, '\n'))
		}
	}()
	go readMessages(reader, messages)
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		close(exited)
	}()
	return &process{cmd, input, messages, exited, log}, nil
}

func readMessages(from *os.File, to chan<- task.Message) {
	defer from.Close()
	defer close(to)
	for decoder := json.NewDecoder(from); ; {
		var m task.Message
		if decoder.Decode(&m) != nil {
			return
		}
		to <- m
	}
}

func (p *process) follow(ctx context.Context, deadline time.Duration, in <-chan task.Note, out chan<- task.Note) task.Result {
	step, late := failure.Start, time.After(deadline)
	for {
		select {
		case m, open := <-p.messages:
			switch {
			case !open:
				return failed(step, failure.Crash, "the test crashed"+p.outcome())
			case m.Result != nil:
				return *m.Result
			case m.Note != nil:
				Offer(out, m.Note)
			default:
				step = m.Step
			}
		case note, open := <-in:
			if !open {
				in, note = nil, task.Note("null")
			}
			Offer(p.input, note)
		case <-late:
			return failed(step, failure.Hang, fmt.Sprintf("the test hung, and was killed after %s", deadline))
		case <-ctx.Done():
			return failed(step, failure.Stopped, "the run was stopped")
		}
	}
}

func (p *process) outcome() string {
	select {
	case <-p.exited:
		return " (" + p.cmd.ProcessState.String() + ")"
	case <-time.After(grace):
		return ""
	}
}

// stop waits for the child to go, so that the next test finds the devices free.
func (p *process) stop() {
	close(p.input)
	_ = p.cmd.Process.Kill() // it may have exited
	go func() {
		for range p.messages {
		}
	}()
	p.outcome()
}

func failed(step failure.Step, kind failure.Kind, text string) task.Result {
	return task.Result{Failure: &failure.Failure{Step: step, Kind: kind, Text: text}}
}

// tail keeps the end of what a child prints.
type tail struct {
	mutex sync.Mutex
	data  []byte
}

// maxLog is the most of a child's output that is kept.
const maxLog = 1 << 20

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.data = append(t.data, data...)
	t.data = t.data[max(0, len(t.data)-maxLog):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.data)
}
