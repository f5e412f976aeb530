package kmod

import (
	"path"
	"strconv"
	"strings"
)

// Normal spells a module's name as the kernel does.
func Normal(name string) string { return strings.ReplaceAll(name, "-", "_") }

// NameOf is the name by which modprobe finds a module's file, or empty if the file is no module.
func NameOf(file string) string {
	name, rest, _ := strings.Cut(path.Base(file), ".")
	if rest != "ko" && !strings.HasPrefix(rest, "ko.") {
		return ""
	}
	return Normal(name)
}

// Entry is a module that depmod has seen.
type Entry struct {
	Path string
	// Needs lists the files of everything below it, with the lowest last.
	Needs []string
}

// Index maps the names that modprobe finds modules by to their files.
type Index map[string]Entry

// ParseIndex reads the modules.dep of the folder dir.
func ParseIndex(dir, text string) Index {
	absolute := func(file string) string {
		if path.IsAbs(file) {
			return file
		}
		return dir + "/" + file
	}
	index := Index{}
	for line := range strings.Lines(text) {
		file, rest, ok := strings.Cut(line, ":")
		if !ok || NameOf(file) == "" {
			continue
		}
		needs := strings.Fields(rest)
		for i := range needs {
			needs[i] = absolute(needs[i])
		}
		index[NameOf(file)] = Entry{absolute(file), needs}
	}
	return index
}

// Export is a symbol that a kernel's own build provides.
type Export struct {
	CRC CRC
	// Owner is "vmlinux" or a module's name.
	Owner string
}

// Symvers lists what a kernel's own build provides.
type Symvers struct {
	Exports map[string]Export
	Owners  map[string]bool
}

// ParseSymvers reads a Module.symvers.
func ParseSymvers(text string) Symvers {
	s := Symvers{make(map[string]Export, strings.Count(text, "\n")), map[string]bool{}}
	for line := range strings.Lines(text) {
		hex, rest, _ := strings.Cut(line, "\t")
		symbol, rest, _ := strings.Cut(rest, "\t")
		owner, _, _ := strings.Cut(rest, "\t")
		if crc, err := strconv.ParseUint(hex, 0, 32); err == nil {
			owner = Normal(path.Base(owner))
			s.Exports[symbol], s.Owners[owner] = Export{CRC(crc), owner}, true
		}
	}
	return s
}
