package dl

// #include <stdlib.h>
import "C"

import "unsafe"

// Whatever a library is given lives in C memory, where Go neither moves nor frees it. Nor does anything here:
// only a test child calls libraries, and it ends with its test.

// New copies a value into C memory. The value must hold no Go pointer.
func New[T any](value T) *T {
	p := (*T)(C.malloc(C.size_t(unsafe.Sizeof(value))))
	*p = value
	return p
}

// Bytes allocates zeroed C memory, aligned for any page size up to 64 KiB.
func Bytes(size int) []byte {
	const page = 64 << 10
	start := uintptr(C.malloc(C.size_t(size + page)))
	buffer := unsafe.Slice(At[byte]((start+page-1)&^(page-1)), size)
	clear(buffer)
	return buffer
}

// Addr is the address of C memory, as an argument.
func Addr[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// At views C memory as a T.
func At[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// View views C memory as a slice.
func View[T any](address uintptr, length int) []T { return unsafe.Slice(At[T](address), length) }

// CString copies text into C memory.
func CString(text string) uintptr { return uintptr(unsafe.Pointer(C.CString(text))) }

// GoString copies text out of C memory.
func GoString(address uintptr) string { return C.GoString(At[C.char](address)) }
