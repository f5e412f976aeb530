// Package dl opens shared libraries at run time and calls into them. It is all the cgo that there is, so the probe
// builds without any vendor's headers and starts on a node that lacks their libraries.
package dl

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef uintptr_t word;
typedef struct { word at[8]; } words;
typedef struct { char bytes[128]; } block;

// Every function that the probe calls takes integers and pointers alone. Each fills one register or stack slot, and
// a callee ignores those that it does not expect.
static word call(word f, words a) {
	return ((word (*)(word, word, word, word, word, word, word, word))f)(
		a.at[0], a.at[1], a.at[2], a.at[3], a.at[4], a.at[5], a.at[6], a.at[7]);
}

static int call_with_block(word f, word a, int b, word c, int d) {
	return ((int (*)(word, int, block, int))f)(a, b, *(block *)c, d);
}

// dlerror belongs to a thread, so it is read within the same call.
typedef struct { void *handle; const char *error; } opened;
static opened open_library(const char *name) {
	void *handle = dlopen(name, RTLD_NOW);
	return (opened){handle, handle ? NULL : dlerror()};
}

static const char *library_path(void *handle) {
	struct link_map *map;
	return dlinfo(handle, RTLD_DI_LINKMAP, &map) ? "" : map->l_name;
}

static void unbuffer(void) { setvbuf(stdout, NULL, _IONBF, 0); }
*/
import "C"

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"unsafe"

	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer/internal/failure"
)

// Library is an open shared library. It stays open until the process ends.
type Library struct {
	handle unsafe.Pointer
	// Describe words the library's own result codes. Without it they are errno values.
	Describe func(code int) string
}

// Open opens the first of the names that exists.
func Open(names ...string) (*Library, error) {
	for _, name := range names {
		opened := C.open_library(At[C.char](CString(name)))
		if opened.handle != nil {
			return &Library{handle: opened.handle}, nil
		}
		// A missing dependency has the same words, after its own name.
		if text := C.GoString(opened.error); !strings.HasPrefix(text, name+": cannot open shared object file: No such file") {
			return nil, failure.New(failure.BadLibrary, 0, "%s does not load: %s", name, text)
		}
	}
	return nil, failure.New(failure.NoLibrary, 0, "the loader finds no %s", names[0])
}

// Path is the file that the loader chose.
func (l *Library) Path() string { return C.GoString(C.library_path(l.handle)) }

// Func looks a function up, at its default symbol version.
func (l *Library) Func(name string) (Func, error) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	if f := C.dlsym(l.handle, text); f != nil {
		return Func(f), nil
	}
	return 0, failure.New(failure.NoSymbol, 0, "%s has no %s", l.Path(), name)
}

// Has reports whether the library has a function.
func (l *Library) Has(name string) bool {
	_, err := l.Func(name)
	return err == nil
}

// Do calls a function that returns nothing.
func (l *Library) Do(name string, args ...uintptr) error {
	f, err := l.Func(name)
	if err == nil {
		_, _ = f.Call(args...) // neither means anything
	}
	return err
}

// Call calls a function that returns zero for success.
func (l *Library) Call(name string, args ...uintptr) error {
	f, err := l.Func(name)
	if err != nil {
		return err
	}
	result, errno := f.Call(args...)
	code := int(int32(result))
	if code == -1 && l.Describe == nil {
		return ErrnoFailure(name, int(errno))
	}
	return l.Check(name, code)
}

// Check turns a function's result into an error.
func (l *Library) Check(name string, code int) error {
	switch {
	case code == 0:
		return nil
	case l.Describe == nil:
		return ErrnoFailure(name, code)
	default:
		return failure.New(failure.Status, code, "%s: %s (%d)", name, l.Describe(code), code)
	}
}

// Create calls a function that returns a pointer, or NULL and sets errno.
func (l *Library) Create(name string, args ...uintptr) (uintptr, error) {
	f, err := l.Func(name)
	if err != nil {
		return 0, err
	}
	object, errno := f.Call(args...)
	if object == 0 {
		return 0, ErrnoFailure(name, int(errno))
	}
	return object, nil
}

// Text calls a function that returns a constant string.
func (l *Library) Text(name string, args ...uintptr) string {
	text, err := l.Create(name, args...)
	if err != nil {
		return "unknown"
	}
	return GoString(text)
}

// ErrnoFailure describes a call that failed with an errno.
func ErrnoFailure(name string, errno int) error {
	text := fmt.Sprintf("%s (errno %d)", syscall.Errno(errno), errno)
	if strings.HasPrefix(text, "errno") {
		text = fmt.Sprintf("errno %d", errno)
	}
	return failure.New(failure.Errno, errno, "%s: %s", name, text)
}

// Func is the address of a C function.
type Func uintptr

// Call passes up to eight integers or addresses. An int result is in the low 32 bits.
func (f Func) Call(args ...uintptr) (uintptr, syscall.Errno) {
	var words C.words
	for i, arg := range args {
		words.at[i] = C.word(arg)
	}
	result, err := C.call(C.word(f), words)
	if err == nil {
		return uintptr(result), 0
	}
	var errno syscall.Errno
	errors.As(err, &errno)
	return uintptr(result), errno
}

// CallWithBlock calls the one signature that Call cannot: ncclCommInitRank takes 128 bytes by value.
func (f Func) CallWithBlock(a uintptr, b int, block *[128]byte, d int) int {
	return int(C.call_with_block(C.word(f), C.word(a), C.int(b), C.word(Addr(block)), C.int(d)))
}

// Unbuffer makes what libraries print arrive even if the process then hangs or crashes.
func Unbuffer() { C.unbuffer() }
