package guest

import (
	"context"
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/remote"
	"github.com/hpcimage/packer-plugin-hpc/validate"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

// NVSwitch makes NVIDIA's driver load without a GPU, since it looks only for its vendor and an NVSwitch's class.
// No product has the device id, so the driver leaves the function itself alone.
var NVSwitch = qemu.Placeholder{Vendor: 0x10de, Device: 0xfffe, Class: 0x0680}

// checkRehearsal makes sure that the kernel saw the placeholder. If it did, the probe holds start-up to loading the
// drivers; if not, the probe would be content with drivers that merely link.
func checkRehearsal(ctx context.Context, m *remote.Machine) report.Check {
	vendor, err := m.Output(ctx, "cat", "/sys/bus/pci/devices/"+qemu.PlaceholderAddress+"/vendor")
	if err != nil || strings.TrimSpace(vendor) != fmt.Sprintf("%#x", NVSwitch.Vendor) {
		return report.Check{ID: validate.RehearsalID, Status: report.Skip, Evidence: "the kernel did not find the placeholder at " + qemu.PlaceholderAddress +
			", so the NVIDIA driver could not be rehearsed; it needs ACPI, and no pci=nommconf among its arguments"}
	}
	return report.Check{ID: validate.RehearsalID, Status: report.Pass, Evidence: fmt.Sprintf(
		"a placeholder for an NVSwitch (%s, %04x:%04x) was there from power-on, so that the real NVIDIA driver can load; "+
			"it is no GPU, and no part of the image", qemu.PlaceholderAddress, NVSwitch.Vendor, NVSwitch.Device)}
}
