package main

import (
	"strings"
	"testing"
)

func TestOnlyTheLocalBuilderGetsANamespace(t *testing.T) {
	for args, want := range map[string]bool{
		"start builder local": true, "start builder --protobuf local": true, "start --protobuf builder local": true,
		"start builder --protobuf azure": false, "describe": false, "": false,
	} {
		if startsLocalBuilder(strings.Fields(args)) != want {
			t.Errorf("%q: want %v", args, want)
		}
	}
}
