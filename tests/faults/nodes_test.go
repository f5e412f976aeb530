//go:build faults

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hpcimage/packer-plugin-hpc/evidence/report"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/tests/standin/remotetest"
	"github.com/hpcimage/packer-plugin-hpc/validate/guest/qemu"
)

// TestGuestsAsNodes has the SSH validator check two machines that really run the candidate. They have Soft-RoCE on
// a cable between them and no GPU, so everything must pass and the level must still be booted.
func TestGuestsAsNodes(t *testing.T) {
	c, dir := copyOf(t, load(t, *candidateDir)), t.TempDir()
	must(t, c.Save())
	key, keyFile := remotetest.NewKey(t)
	ends, err := qemu.NewLink()
	must(t, err)
	args := []string{"validate", "--json", c.Dir, "--ssh-key", keyFile, "--known-hosts", dir + "/known"}
	// The stack checks that peermem has registered, which it can do only where the driver finds a device.
	nvSwitch := &qemu.StandIn{Vendor: 0x10de, Device: 0xfffe, Class: 0x0680}
	var guests []*qemu.Guest
	for _, end := range ends {
		address := end.Address.Addr().String()
		guest, err := qemu.Start(t.Context(), qemu.Spec{
			Disk: c.DiskPath(), Format: c.Disk.Format, Console: filepath.Join(dir, address), Link: end, CPUs: 1, StandIn: nvSwitch,
		})
		must(t, err)
		defer guest.Stop()
		guests, args = append(guests, guest), append(args, "--node", qemu.User+"@"+guest.Address, "--peer-host", address)
	}
	var known string
	for _, guest := range guests {
		login, err := guest.Connect(t.Context())
		must(t, err)
		defer login.Close()
		text, err := login.Output(t.Context(), "sh", "-ec",
			`echo "$0" >>.ssh/authorized_keys; sudo rdma link add rxe0 type rxe netdev "$1"; cat /etc/ssh/ssh_host_ed25519_key.pub`,
			string(ssh.MarshalAuthorizedKey(key.PublicKey())), qemu.LinkInterface)
		must(t, err)
		known += knownhosts.Normalize(guest.Address) + " " + text + "\n"
	}
	must(t, os.WriteFile(dir+"/known", []byte(known), 0o644))

	both := hpcimage(t, args...)
	r := reportOf(t, both)
	crossed := slices.DeleteFunc(slices.Clone(r.Checks), func(c report.Check) bool {
		return !strings.HasPrefix(c.ID, report.CheckFabric) || c.Status != report.Pass
	})
	t.Logf("%+v", crossed)
	if both.status != exit.Incomplete || r.Level != report.Booted || len(crossed) != 2 {
		t.Errorf("status %d:\n%s", both.status, r.Summary())
	}

	c.RawManifest = []byte(strings.Replace(string(c.RawManifest), c.BuildID, "another", 1))
	must(t, c.Save())
	hpcimage(t, args...).want(t, exit.Host, "does not run the candidate")
}
