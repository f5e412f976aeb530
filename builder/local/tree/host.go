package tree

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
)

func checkHost(needs map[string]string) error {
	if runtime.GOOS != "linux" {
		return errors.New("building on this host needs Linux")
	}
	// An ordinary user's PATH lacks the folders of the disk tools.
	if err := os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin:/sbin"); err != nil {
		return err
	}
	tools := map[string]string{"apt-get": "apt", "apt-ftparchive": "apt-utils", "mmdebstrap": "mmdebstrap", "bwrap": "bubblewrap", "unshare": "util-linux"}
	maps.Copy(tools, needs)
	var missing []string
	for tool, pkg := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			missing = append(missing, pkg)
		}
	}
	if slices.Sort(missing); missing != nil {
		return fmt.Errorf("this host lacks programs that the builder runs\nRun: apt-get install %s", strings.Join(missing, " "))
	}
	if namespace.Check() != nil {
		return namespace.Diagnose()
	}
	return nil
}
