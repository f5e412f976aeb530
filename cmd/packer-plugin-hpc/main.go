// Command packer-plugin-hpc is the Packer plugin.
package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/packer-plugin-sdk/plugin"
	sdkversion "github.com/hashicorp/packer-plugin-sdk/version"

	"github.com/hpcimage/packer-plugin-hpc/internal/namespace"
	"github.com/hpcimage/packer-plugin-hpc/internal/version"
	"github.com/hpcimage/packer-plugin-hpc/plugin/builder"
	"github.com/hpcimage/packer-plugin-hpc/plugin/datasource"
	"github.com/hpcimage/packer-plugin-hpc/plugin/postprocessor"
	"github.com/hpcimage/packer-plugin-hpc/plugin/provisioner"
)

func main() {
	// This has to come before the handshake with Packer, since it restarts the process.
	if startsLocalBuilder(os.Args[1:]) {
		namespace.Enter()
	}
	set := plugin.NewSet()
	set.SetVersion(sdkversion.NewPluginVersion(version.Version, "", ""))
	set.RegisterBuilder("local", new(builder.Local))
	set.RegisterBuilder("azure", new(builder.Azure))
	set.RegisterProvisioner("stack", new(provisioner.Stack))
	set.RegisterProvisioner("seal", new(provisioner.Seal))
	set.RegisterPostProcessor("upload", new(postprocessor.Upload))
	set.RegisterPostProcessor("validate", new(postprocessor.Validate))
	set.RegisterPostProcessor("publish", new(postprocessor.Publish))
	set.RegisterDatasource("matrix", new(datasource.Matrix))
	if err := set.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// startsLocalBuilder passes over flags, such as the --protobuf that newer Packers add.
func startsLocalBuilder(args []string) bool {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	return slices.Equal(words, []string{"start", "builder", "local"})
}
