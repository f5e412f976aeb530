package provisioners

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
)

// digestOfKey is empty if none of the key's files is there.
func (p Provisioner) digestOfKey(ctx context.Context, key manifest.NodeKey) (string, error) {
	p.Log = io.Discard
	return p.run(ctx, nil, append([]string{"sh", "-ec", `for file; do [ ! -f "$file" ] || sha256sum <"$file"; done`, "sh"}, key.Paths...)...)
}

// noteKeys gives the keys with what the stack's packages have made of them.
func (p Provisioner) noteKeys(ctx context.Context, keys []manifest.NodeKey) (noted []manifest.NodeKey, err error) {
	for _, key := range keys {
		if key.Made, err = p.digestOfKey(ctx, key); err != nil {
			return nil, err
		}
		noted = append(noted, key)
	}
	return noted, nil
}

// leaveKeysToNodes removes the keys that packages have made, has the first boot make them, and returns those.
// One that a provisioner has replaced is the site's own: it stays, so that inspection asks for its name.
// One that a provisioner has removed is the site's to bring. One without a script changes whenever its service likes.
func (p Provisioner) leaveKeysToNodes(ctx context.Context, keys []manifest.NodeKey) (removed []manifest.NodeKey, err error) {
	for _, key := range keys {
		now, err := p.digestOfKey(ctx, key)
		if err != nil {
			return nil, err
		}
		if now == "" || key.Script != "" && key.Made != "" && now != key.Made {
			continue
		}
		p.Progress.Say("Removing " + strings.Join(key.Paths, " and ") + ", so that each node makes its own. To keep a file, name it in the stack's secrets.")
		actions := []Action{{Run: append([]string{"rm", "-f", "--"}, key.Paths...)}}
		if key.Script != "" {
			actions = append(actions, Action{Write: firstBootFiles(key)})
		}
		if err := p.do(ctx, actions...); err != nil {
			return nil, err
		}
		key.Made = ""
		removed = append(removed, key)
	}
	return removed, nil
}

// keyUnit runs ahead of all ordinary services, and of cloud-init, which may put a cluster's key in this one's place.
const keyUnit = `# Written by hpcimage.
[Unit]
Description=Make this node's own %s key
DefaultDependencies=no
After=local-fs.target systemd-random-seed.service
Before=%s
Conflicts=shutdown.target
ConditionPathExists=!%s

[Service]
Type=oneshot
ExecStart=/bin/sh -e %s
`

// firstBootFiles needs no quoting, since the plan has checked the names and paths.
func firstBootFiles(key manifest.NodeKey) []File {
	unit, script := "hpcimage-key-"+key.Name+".service", "/usr/local/libexec/hpcimage/make-"+key.Name+"-key.sh"
	before := append([]string{"sysinit.target", "shutdown.target", "cloud-init.service", "cloud-init-network.service"}, key.Before...)
	return []File{
		textFile(script, key.Script),
		textFile("/etc/systemd/system/"+unit, fmt.Sprintf(keyUnit, key.Name, strings.Join(before, " "), key.Paths[0], script)),
		{Path: "/etc/systemd/system/sysinit.target.wants/" + unit, Link: "../" + unit},
	}
}
