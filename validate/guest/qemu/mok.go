package qemu

import (
	"bytes"
	"errors"
	"slices"
)

// GUIDs, as UEFI stores them.
const (
	authenticatedStore = "\x78\x2c\xf3\xaa\x7b\x94\x9a\x43\xa1\x80\x2e\x14\x4e\xc3\x77\x92" // aaf32c78-947b-439a-a180-2e144ec37792
	shimVendor         = "\x50\xab\x5d\x60\x46\xe0\x00\x43\xab\xb6\x3d\xd8\x10\xdd\x8b\x23" // 605dab50-e046-4300-abb6-3dd810dd8b23
	x509Signature      = "\xa1\x59\xc0\xa5\xe4\x94\xa7\x4a\x87\xb5\xab\x15\x5c\x2b\xf0\x72" // a5c059a1-94e4-4aa7-87b5-ab155c2bf072
)

// The layout of EDK II's variable store (MdeModulePkg/Include/Guid/VariableFormat.h).
const (
	volumeHeaderLengthAt = 48
	storeSizeAt          = 16
	storeHeaderSize      = 28
	variableSizesAt      = 36
	variableHeaderSize   = 60
	variableStart        = 0x55aa
)

// enrol adds certificates to a variable store as machine owner keys, which is the state that `mokutil --import`
// and a visit to the console leave. shim hands them to the kernel, which then takes modules signed with them.
func enrol(vars []byte, certificates [][]byte) error {
	if len(certificates) == 0 {
		return nil
	}
	free, err := freeSpace(vars)
	if err != nil {
		return err
	}
	var lists []byte
	for _, der := range certificates {
		const listHeaderSize = 28
		entry := slices.Concat([]byte(shimVendor), der)
		lists = append(lists, x509Signature...)
		lists = le.AppendUint32(le.AppendUint32(le.AppendUint32(lists, uint32(listHeaderSize+len(entry))), 0), uint32(len(entry)))
		lists = append(lists, entry...)
	}
	const (
		added = 0x3f
		// shim discards a list that the running system could have written.
		bootServicesOnly = 3
		name             = "M\x00o\x00k\x00L\x00i\x00s\x00t\x00\x00\x00"
	)
	variable := make([]byte, variableSizesAt)
	le.PutUint16(variable, variableStart)
	variable[2], variable[4] = added, bootServicesOnly
	variable = le.AppendUint32(le.AppendUint32(variable, uint32(len(name))), uint32(len(lists)))
	variable = slices.Concat(variable, []byte(shimVendor+name), lists)
	if copy(free, variable) < len(variable) {
		return errors.New("the variable store is full")
	}
	return nil
}

// freeSpace is the part of the store that follows its last variable.
func freeSpace(vars []byte) ([]byte, error) {
	unknown := errors.New("it is not a store of authenticated variables")
	if len(vars) < 1<<16 {
		return nil, unknown
	}
	store := vars[le.Uint16(vars[volumeHeaderLengthAt:]):]
	if len(store) < storeHeaderSize || !bytes.HasPrefix(store, []byte(authenticatedStore)) || int(le.Uint32(store[storeSizeAt:])) > len(store) {
		return nil, unknown
	}
	store = store[:le.Uint32(store[storeSizeAt:])]
	at := storeHeaderSize
	for at+variableHeaderSize <= len(store) && le.Uint16(store[at:]) == variableStart {
		sizes := store[at+variableSizesAt:]
		at += (variableHeaderSize + int(le.Uint32(sizes)) + int(le.Uint32(sizes[4:])) + 3) &^ 3
	}
	return store[min(at, len(store)):], nil
}
