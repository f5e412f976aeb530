package repotest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/recipes"
)

// catalog is an OS called "test" that has nothing but a kernel. Its repositories are folders of the server.
const catalog = `
os "test" {
  distribution = "test"
  version      = "1"
  codename     = "stable"
  packaging    = "PACKAGING"
  repositories = ["os"]
  recipes      = ["boot"]
  shim         = "/usr/lib/shim.efi"
  grub         = "/usr/lib/grub.efi"
  grub_folder  = "/boot/grub"
  initramfs    = "INITRAMFS"
  initrd       = "/boot/initrd-%s"
  kernel_package = "KERNEL"
}
repository "os" {
  type = "PACKAGING"
  url  = "URL/os"
  key  = file("key.asc")
  SUITES
}
repository "channel" {
  type = "conda"
  url  = "URL/channel"
}
repository "vendor" {
  type = "files"
  url  = "URL/vendor"
}
recipe "boot" {
  description = "The kernel."
  phase       = "kernel"
  PACKAGING { packages = ["KERNEL"] }
}
`

// Stack writes a stack for the OS "test" into dir, with recipes of its own. packaging is "apt" or "dnf".
// The OS takes the package linux-image or kernel-core from the server's folder "os", which for apt is flat.
func (s *Server) Stack(dir, packaging, stack, ownRecipes string) *recipes.Stack {
	s.t.Helper()
	kernel, initramfs, suites := "linux-image", "initramfs-tools", `suites = ["./"]`
	if packaging == "dnf" {
		kernel, initramfs, suites = "kernel-core", "dracut", ""
	}
	fill := strings.NewReplacer("PACKAGING", packaging, "URL", s.URL, "KERNEL", kernel, "INITRAMFS", initramfs, "SUITES", suites)
	s.must(os.MkdirAll(filepath.Join(dir, "recipes"), 0o755))
	for name, content := range map[string]string{
		"stack.hcl":        fmt.Sprintf("os = \"test\"\nrecipes = [\"recipes\"]\n%s\n", stack),
		"recipes/test.hcl": fill.Replace(catalog + ownRecipes),
		"recipes/key.asc":  s.Key,
	} {
		s.must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	loaded, err := recipes.Load(filepath.Join(dir, "stack.hcl"))
	s.must(err)
	return loaded
}
