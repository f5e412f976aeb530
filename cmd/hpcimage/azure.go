package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hpcimage/packer-plugin-hpc/cloud/azure"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate"
)

// azureFlags adds --azure, and flags that mean nothing without it.
func azureFlags(cmd *cobra.Command, usage string, add func(*pflag.FlagSet)) (wanted *bool) {
	wanted = cmd.Flags().Bool("azure", false, usage)
	f := pflag.NewFlagSet("azure", pflag.ContinueOnError)
	f.SortFlags = false
	add(f)
	cmd.Flags().AddFlagSet(f)
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		f.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && !*wanted {
				err = exit.With(exit.Usage, fmt.Errorf("--%s goes with --azure", flag.Name))
			}
		})
		return err
	}
	return wanted
}

// loginFlags take no secret, since a command line is there for every user of the host to read.
func loginFlags(f *pflag.FlagSet, s *azure.Settings) {
	f.StringVar(&s.SubscriptionID, "subscription", "", "the Azure subscription's `id` (default: $AZURE_SUBSCRIPTION_ID, else the gallery's)")
	f.StringVar(&s.Login, "login", "", "the `way` to log in: cli, secret, certificate, managed-identity, workload-identity, github or azure-pipelines")
	f.StringVar(&s.CloudEnvironmentName, "cloud", "", "the `name` of the cloud: Public, USGovernment or China")
}

func workspaceFlags(f *pflag.FlagSet, w *azure.Workspace) {
	f.StringVar(&w.BuildResourceGroupName, "resource-group", "", "an existing `group` for temporary resources (default: a new one)")
	f.StringToStringVar(&w.AzureTags, "tag", nil, "a `NAME=VALUE` for what is created; repeatable")
}

func azureValidationFlags(f *pflag.FlagSet, a *validate.Azure) {
	f.StringVar(&a.GalleryVersion, "gallery-version", "", "what another builder made of the candidate, as `GROUP/GALLERY/IMAGE/VERSION`")
	f.StringVar(&a.VMSize, "vm-size", "", "the CPU `size` that is tried first (default: Standard_D4s_v5, or _v6 for NVMe)")
	f.StringArrayVar(&a.GPUVMSizes, "gpu-vm-size", nil, "a `size` to try after it; repeatable")
	f.StringArrayVar(&a.Locations, "location", nil, "a `region` to look for capacity in; repeatable (default: the version's)")
	f.StringArrayVar(&a.AvailabilityZones, "zone", nil, "a `zone` to look for GPU VMs in; repeatable (default: all)")
	f.StringArrayVar(&a.AllowedInboundIPAddresses, "allow-ssh-from", nil, "an `address` or range that SSH may come from; repeatable")
	f.Func("subnet", "an existing subnet, as `GROUP/NETWORK/SUBNET`", func(text string) error {
		parts := strings.Split(text, "/")
		if len(parts) != 3 {
			return errors.New("give GROUP/NETWORK/SUBNET")
		}
		a.VirtualNetworkResourceGroupName, a.VirtualNetworkName, a.VirtualNetworkSubnetName = parts[0], parts[1], parts[2]
		return nil
	})
	f.BoolVar(&a.PrivateVirtualNetworkWithPublicIP, "public-ip", false, "give VMs in that subnet a public address too")
	f.IntVar(&a.SSHPort, "ssh-port", 22, "the `port` of the image's SSH server")
	switchFlag(f, "spot", "use Spot VMs", &a.Spot, azure.Spot{})
	f.StringVar(&a.CapacityReservationGroupID, "capacity-reservation", "", "the resource `id` of a capacity reservation group for the GPU VMs")
	f.StringVar(&a.SecurityType, "security-type", "", "the fleet's `type`: Standard or TrustedLaunch")
	switchFlag(f, "no-secure-boot", "use Trusted Launch without Secure Boot", &a.SecureBootEnabled, false)
	f.StringVar(&a.DiskControllerType, "disk-controller", "", "the fleet's `controller`: SCSI or NVMe")
	f.IntVar(&a.MaxAttempts, "max-attempts", validate.DefaultAttempts, "how many VMs of a size may be evicted or turn out bad")
	f.IntVar(&a.MaxGPUVMs, "max-gpu-vms", validate.DefaultGPUVMs, "how many GPU VMs may run at once")
	f.IntVar(&a.MaxGPUMinutes, "max-gpu-minutes", validate.DefaultGPUMinutes, "how many minutes they may run in all")
	f.StringVar(&a.Budget, "budget", "", "share those two limits with this host's other validations that give this `name`")
	workspaceFlags(f, &a.Workspace)
	loginFlags(f, &a.Settings)
}

// switchFlag is a boolean flag whose setting is no boolean.
func switchFlag[T any](f *pflag.FlagSet, name, usage string, setting **T, on T) {
	f.BoolFunc(name, usage, func(text string) error {
		set, err := strconv.ParseBool(text)
		if *setting = nil; set {
			*setting = &on
		}
		return err
	})
}
