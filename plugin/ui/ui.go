// Package ui shows progress the way Packer does.
package ui

import (
	"log"

	packersdk "github.com/hashicorp/packer-plugin-sdk/packer"

	"github.com/hpcimage/packer-plugin-hpc/internal/progress"
)

// Progress reports to Packer's UI. With PACKER_LOG=1, its log also shows each activity as it begins.
func Progress(ui packersdk.Ui) *progress.Reporter {
	return &progress.Reporter{Show: ui.Say, Trace: func(line string) { log.Print(line) }}
}
