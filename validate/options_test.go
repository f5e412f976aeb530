package validate

import "testing"

// The other defaults are tested through hpc-validate's block, where no guest can be given a device.
func TestAGuestWithDevicesGetsMoreMemoryByDefault(t *testing.T) {
	o, err := Options{Guest: Guest{PassThrough: []string{"0000:17:00.0"}}}.WithDefaults()
	must(t, err)
	equal(t, trial{Options: o}.guestSpec().MemoryMiB, 16384)
}
