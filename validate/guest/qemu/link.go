package qemu

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
)

// LinkInterface is the link's name inside a guest.
const LinkInterface = "link0"

// LinkEnd is one end of an Ethernet cable between two guests. Start uses it up.
type LinkEnd struct {
	// Address is what cloud-init gives LinkInterface.
	Address netip.Prefix

	mac    string
	socket *os.File
}

// NewLink makes a cable. It is a socket pair, so nothing else on the host can reach it.
func NewLink() ([2]*LinkEnd, error) {
	sockets, err := socketPair()
	if err != nil {
		return [2]*LinkEnd{}, err
	}
	var ends [2]*LinkEnd
	for i, socket := range sockets {
		ends[i] = &LinkEnd{
			Address: netip.MustParsePrefix(fmt.Sprintf("192.168.77.%d/24", i+1)),
			mac:     fmt.Sprintf("52:54:00:77:00:%02x", i+1),
			socket:  socket,
		}
	}
	return ends, nil
}

func socketPair() (files [2]*os.File, err error) {
	// macOS cannot set the flags at once, and no child may be started in between.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return files, fmt.Errorf("making a socket pair: %w", err)
	}
	for i, fd := range fds {
		syscall.CloseOnExec(fd)
		err = errors.Join(err, syscall.SetNonblock(fd, true))
		files[i] = os.NewFile(uintptr(fd), "socket")
	}
	return files, err
}
