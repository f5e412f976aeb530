package gpu

import (
	"fmt"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/dl"
)

const nvmlInsufficientSize = 7

// Processes counts the processes that compute on an NVIDIA GPU, without touching the GPU.
func Processes(address string) (int, error) {
	lib, err := dl.Open("libnvidia-ml.so.1")
	if err != nil {
		return 0, err
	}
	lib.Describe = func(code int) string { return lib.Text("nvmlErrorString", uintptr(code)) }
	if err := lib.Call("nvmlInit_v2"); err != nil {
		return 0, err
	}
	device := dl.New(uintptr(0))
	if err := lib.Call("nvmlDeviceGetHandleByPciBusId_v2", dl.CString(address), dl.Addr(device)); err != nil {
		return 0, err
	}
	// The versions differ in the list's entries, and a list with no room needs none.
	name := "nvmlDeviceGetComputeRunningProcesses_v3"
	if !lib.Has(name) {
		name = "nvmlDeviceGetComputeRunningProcesses"
	}
	list, err := lib.Func(name)
	if err != nil {
		return 0, err
	}
	count := dl.New(uint32(0))
	code, _ := list.Call(*device, dl.Addr(count), 0)
	if int32(code) == nvmlInsufficientSize {
		return max(1, int(*count)), nil
	}
	if err := lib.Check(name, int(int32(code))); err != nil {
		return 0, fmt.Errorf("listing processes: %w", err)
	}
	return 0, nil
}
