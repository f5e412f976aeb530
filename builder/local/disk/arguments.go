package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

// argumentFiles hold kernel arguments or their like, which reach the new boot loader, the initramfs or a later kernel.
var argumentFiles = []string{
	"etc/default/grub", "etc/default/grub.d/*.cfg", "etc/kernel/cmdline", "etc/cmdline", "etc/cmdline.d/*.conf", "etc/dracut.conf.d/*.conf",
}

// volumeArgument makes a boot wait for a volume, or mount it in a certain way. rd.lvm=0 and its like do neither.
var volumeArgument = regexp.MustCompile(`(^|[\s"'])(?:root|rootfstype|rootflags|boot|resume|resume_offset|mount\.usr\w*|` +
	`rd\.lvm\.(?:lv|vg)|rd\.(?:luks|md|dm)\.uuid|rd\.luks\.name)=(?:"[^"\s]+"|\$\([^)]*\)|[^\s"'])*`)

// ForgetVolumes removes the kernel arguments that name the volumes of a base's own disk from its tree. With rd.lvm.lv, for
// one, the initramfs would wait for a volume that the new disk lacks. Each change is told to note.
func ForgetVolumes(tree string, note func(string)) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, pattern := range argumentFiles {
		// The patterns are well formed.
		names, _ := fs.Glob(root.FS(), pattern)
		for _, name := range names {
			if err := forgetArguments(root, name, note); err != nil {
				return fmt.Errorf("removing the base's volumes from /%s: %w", name, err)
			}
		}
	}
	// initramfs-tools reads the first after the builder's own RESUME=none. GRUB makes the others anew.
	for _, name := range []string{"etc/initramfs-tools/conf.d/resume", "boot/grub2/device.map"} {
		if _, err := root.Lstat(name); err == nil {
			note("Removing /" + name + ", which is about the base's own disk")
			if err := root.Remove(name); err != nil {
				return err
			}
		}
	}
	return forgetKernelOptions(root, note)
}

func forgetArguments(root *os.Root, name string, note func(string)) error {
	text, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var removed []string
	lines := slices.Collect(strings.Lines(string(text)))
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			lines[i] = volumeArgument.ReplaceAllStringFunc(line, func(found string) string {
				before := volumeArgument.FindStringSubmatch(found)[1]
				removed = append(removed, found[len(before):])
				return strings.TrimLeft(before, " \t")
			})
		}
	}
	if removed == nil {
		return nil
	}
	note(fmt.Sprintf("Removing %s from /%s", strings.Join(removed, " "), name))
	return root.WriteFile(name, []byte(strings.Join(lines, "")), 0)
}

var kernelOptions = regexp.MustCompile(`(?m)^kernelopts=.*\n`)

// forgetKernelOptions is for Enterprise Linux 8, which keeps root= in GRUB's environment. That has a fixed length.
func forgetKernelOptions(root *os.Root, note func(string)) error {
	const name = "boot/grub2/grubenv"
	// It can be a link into an ESP that the base lacks.
	text, _ := root.ReadFile(name)
	rest := kernelOptions.ReplaceAll(text, nil)
	if len(rest) == len(text) {
		return nil
	}
	note("Removing kernelopts from /" + name)
	return root.WriteFile(name, append(rest, strings.Repeat("#", len(text)-len(rest))...), 0)
}
