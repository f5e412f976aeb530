package provisioners

import (
	"fmt"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// settings writes what is merged from all recipes. The plan has checked that no value needs quoting.
func settings(os recipes.OS, expect manifest.Expect) []Action {
	var modprobe strings.Builder
	modprobe.WriteString("# Written by hpcimage. The last value of a parameter wins, so this file sorts last and holds each one whole.\n")
	for _, o := range expect.ModuleOptions {
		// modprobe passes options on only under the name that it was asked for.
		for _, name := range append([]string{o.Module}, o.Aliases...) {
			fmt.Fprintf(&modprobe, "options %s %s=%s\n", name, o.Name, quoted(recipes.OptionValue(o)))
		}
	}
	for _, name := range expect.Blacklist {
		fmt.Fprintf(&modprobe, "blacklist %s\n", name)
	}
	grub := fmt.Sprintf("# Written by hpcimage.\nGRUB_TIMEOUT=0\nGRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX %s\"\n", strings.Join(expect.KernelArgs, " "))
	const options = "/etc/modprobe.d/zz-hpcimage.conf"
	files := []File{textFile(options, modprobe.String()), textFile("/etc/default/grub.d/50-hpcimage.cfg", grub)}
	if os.Initramfs == "dracut" {
		const why = "# Written by hpcimage. The initramfs has to boot any machine, and dracut then leaves out /etc/modprobe.d.\n"
		files = append(files, textFile("/etc/dracut.conf.d/hpcimage.conf", why+"hostonly=no\ninstall_items+=\" "+options+" \"\n"))
	}
	return []Action{{Write: files}}
}

// quoted keeps a semicolon from ending the command of an install rule.
func quoted(value string) string {
	if strings.Contains(value, ";") {
		return `"` + value + `"`
	}
	return value
}
