package check

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hpcimage/packer-plugin-hpc/evidence/cause"
	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
)

// addSoftRoCE makes an RDMA device on an interface that leads nowhere. remove is safe to call whatever happened.
func (s *system) addSoftRoCE(ctx context.Context) (remove func(), finding report.Check) {
	const id = "soft-roce"
	if !s.isRoot() {
		return func() {}, skip(id, "only root can make a Soft-RoCE device")
	}
	link := fmt.Sprint("hpcprobe", os.Getpid())
	device := "rxe_" + link
	remove = func() {
		ctx := context.WithoutCancel(ctx)
		// The device may never have been made, and goes with its interface in any case, only later.
		_, _ = command(ctx, "rdma", "link", "delete", device)
		if _, err := command(ctx, "ip", "link", "delete", link); err != nil && s.root.Exists("/sys/class/net/"+link) {
			s.say("the interface %s is left behind: %v", link, err)
		}
	}
	for _, argv := range [][]string{
		{"ip", "link", "add", link, "up", "type", "dummy"},
		// RFC 5737 keeps this address off every real network.
		{"ip", "address", "add", "192.0.2.1/32", "dev", link},
		{"rdma", "link", "add", device, "type", "rxe", "netdev", link},
	} {
		if _, err := command(ctx, argv[0], argv[1:]...); err != nil {
			return remove, failIf(s.promised, cause.SoftRoCEUnavailable.Fail(id, "%v", err))
		}
	}
	// The kernel fills in the address a moment later, and udev may have renamed the device by then.
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		for _, p := range s.ports() {
			if p.Netdev == link && p.Active() && s.routableGID(p) >= 0 {
				return remove, pass(id, "%s on the dummy interface %s stands in for a NIC", p.Device, link)
			}
		}
	}
	return remove, cause.SoftRoCEUnavailable.Fail(id, "the port of %s did not become active", device)
}
