package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/node"
)

// LoadProfile reads a profile from a JSON file.
func LoadProfile(file string) (manifest.Profile, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return manifest.Profile{}, exit.With(exit.Usage, fmt.Errorf("reading the profile: %w", err))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var p manifest.Profile
	if err = decoder.Decode(&p); err == nil {
		err = checkProfile(p)
	}
	if err != nil {
		return manifest.Profile{}, exit.With(exit.Usage, fmt.Errorf("reading the profile %s: %w", file, err))
	}
	return p, nil
}

func checkProfile(p manifest.Profile) error {
	var errs []error
	if p.GPUs < 0 || p.NICs < 0 || p.FloorGbps < 0 {
		errs = append(errs, errors.New("gpus, nics and floor_gbps cannot be negative"))
	}
	if !slices.Contains([]string{"", node.InfiniBand, node.Ethernet}, p.LinkLayer) {
		errs = append(errs, fmt.Errorf("link_layer is %q: use %q or %q", p.LinkLayer, node.InfiniBand, node.Ethernet))
	}
	for i, pair := range p.Pairs {
		if pair.GPU == "" || pair.NIC == "" {
			errs = append(errs, fmt.Errorf("pair %d needs both gpu and nic", i+1))
		}
	}
	return errors.Join(errs...)
}
