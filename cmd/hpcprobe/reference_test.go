package main

import (
	"testing"

	"github.com/hpcimage/packer-plugin-hpc/tests/manual/flagpage"
)

func TestReferenceIsCurrent(t *testing.T) { flagpage.Check(t, rootCommand()) }
