package provisioners

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/provisioners/signing"
)

// codecs holds the commands that unpack and pack a module, by its ending. The kernel's own xz knows no other check.
var codecs = map[string][2]string{
	".ko":  {"cat", "cat"},
	".gz":  {"gzip -dc", "gzip -nc"},
	".xz":  {"xz -dc", "xz -c --check=crc32 --lzma2=preset=1,dict=1MiB"},
	".zst": {"zstd -dc", "zstd -c"},
}

// Sign signs the modules that did not come with the kernel. Each passes through the host, where the key stays.
func (p Provisioner) Sign(ctx context.Context, kernel string, key *signing.Key) error {
	out, err := p.run(ctx, nil, "sh", "-ec", `for dir in "$0/updates" "$0/extra"; do [ ! -d "$dir" ] || find "$dir" -type f -name '*.ko*'; done`, "/lib/modules/"+kernel)
	if err != nil {
		return err
	}
	for line := range strings.Lines(out) {
		file := strings.TrimSuffix(line, "\n")
		if codec, known := codecs[path.Ext(file)]; known {
			if err := p.during("Signing "+path.Base(file), func() error { return p.sign(ctx, file, kernel, codec, key) }); err != nil {
				return fmt.Errorf("signing %s: %w", file, err)
			}
		}
	}
	return nil
}

func (p Provisioner) sign(ctx context.Context, file, kernel string, codec [2]string, key *signing.Key) error {
	var module bytes.Buffer
	if err := p.Machine.Run(ctx, []string{"sh", "-ec", codec[0] + ` <"$0"`, file}, nil, &module, p.Log); err != nil {
		return err
	}
	signed, err := key.Sign(ctx, module.Bytes())
	if err != nil {
		return err
	}
	// DKMS keeps a copy, compares it with the installed one, and installs it again on request.
	script := codec[1] + ` >"$0"; for copy in /var/lib/dkms/*/*/"$1"/*/module/"${0##*/}"; do [ ! -f "$copy" ] || cp "$0" "$copy"; done`
	_, err = p.run(ctx, bytes.NewReader(signed), "sh", "-ec", script, file, kernel)
	return err
}
