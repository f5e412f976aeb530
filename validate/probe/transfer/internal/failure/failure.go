// Package failure describes what went wrong in a test child, as facts. The parent decides what they mean.
package failure

import (
	"errors"
	"fmt"
)

// Kind says how to read a failure's Code.
type Kind string

// The kinds of failure.
const (
	NoLibrary   Kind = "no-library"  // no such file
	BadLibrary  Kind = "bad-library" // the file is there and the loader refuses it
	NoSymbol    Kind = "no-symbol"
	Errno       Kind = "errno"
	Status      Kind = "status"     // Code is the library's own result
	Completion  Kind = "completion" // Code is an ibv_wc_status
	Silence     Kind = "silence"    // a work request never completed
	WrongBytes  Kind = "wrong-bytes"
	Unsupported Kind = "unsupported" // the device or library says that it cannot
	Hang        Kind = "hang"
	Crash       Kind = "crash"
	Stopped     Kind = "stopped" // the run was cancelled, or the other end of the test left
	Other       Kind = "other"
)

// Failure is the first thing that went wrong in a test.
type Failure struct {
	Step Step   `json:"step"`
	Kind Kind   `json:"kind"`
	Code int    `json:"code,omitempty"`
	Text string `json:"text"`
}

func (f *Failure) Error() string { return f.Text }

// New describes a failure. The test's loop adds the step.
func New(kind Kind, code int, format string, args ...any) error {
	return &Failure{Kind: kind, Code: code, Text: fmt.Sprintf(format, args...)}
}

// At gives err its step, and keeps the text that wrapping has added.
func At(step Step, err error) *Failure {
	f := &Failure{Step: step, Kind: Other, Text: err.Error()}
	var known *Failure
	if errors.As(err, &known) {
		f.Kind, f.Code = known.Kind, known.Code
	}
	return f
}

// Step is what a test is doing. A child announces each, so that a hang or a crash has a place too.
type Step string

// The steps. Each reads well after "while".
const (
	Start        Step = "starting the test"
	StartGPU     Step = "starting the GPU's API"
	UseGPU       Step = "using GPU memory through the GPU's API"
	ListNICs     Step = "listing RDMA devices"
	OpenNIC      Step = "opening the RDMA device"
	CreateQueue  Step = "creating a queue pair"
	Connect      Step = "connecting the queue pair"
	RegisterHost Step = "registering host memory"
	RegisterPeer Step = "registering GPU memory as peer memory"
	Export       Step = "exporting GPU memory as a dma-buf"
	RegisterDMA  Step = "registering the dma-buf"
	MoveHost     Step = "moving host memory"
	WriteGPU     Step = "the NIC wrote GPU memory"
	ReadGPU      Step = "the NIC read GPU memory"
	DEVX         Step = "asking the NIC for DEVX"
	Doorbell     Step = "mapping the NIC's doorbell"
	QueueMemory  Step = "placing the NIC's queues in GPU memory"
	Atomics      Step = "asking the NIC for atomics"
	OpenGDRCopy  Step = "opening gdrcopy"
	MapGDRCopy   Step = "mapping GPU memory for the CPU"
	CopyGDRCopy  Step = "copying through the mapping"
	LoadLibrary  Step = "loading the library"
	LoadPlugin   Step = "loading the library's transports"
	StartLibrary Step = "starting the library"
	UseLibrary   Step = "moving data with the library"
	Wait         Step = "waiting for the other end"
	Confirm      Step = "confirming that the real drivers took part"
	Release      Step = "releasing the devices"
)
