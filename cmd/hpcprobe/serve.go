package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/hpcimage/packer-plugin-hpc/evidence/manifest"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/transfer"
)

func serveCommand() *cobra.Command {
	var (
		o                           transfer.Options
		address, tokenFile, profile string
		timeout                     time.Duration
	)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Be the other end of another node's `check --peer`",
		Long: "Serve runs the second end of another node's fabric tests, until its time is up or it is interrupted.\n" +
			"Both nodes need the same token, in " + transfer.TokenVariable + " or a file. The other node gets the report.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if timeout <= 0 || o.Deadline <= 0 {
				return exit.With(exit.Usage, errors.New("--timeout and --deadline must be positive"))
			}
			if o.Token, err = transfer.ReadToken(tokenFile); err != nil {
				return err
			}
			if profile != "" {
				if o.Profile, err = manifest.ReadProfile(profile); err != nil {
					return err
				}
			}
			listener, err := transfer.Listen(address)
			if err != nil {
				return exit.With(exit.Usage, fmt.Errorf("%w\nChoose another address with --listen", err))
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
			defer cancel()
			o.Progress = cmd.ErrOrStderr()
			fmt.Fprintf(o.Progress, "listening on %s for %s\n", listener.Addr(), timeout)
			return transfer.Serve(ctx, listener, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&address, "listen", ":"+transfer.DefaultPort, "the `address` to listen on")
	flags.StringVar(&tokenFile, "token-file", "", "read the token from a `file`, not from "+transfer.TokenVariable)
	flags.DurationVar(&timeout, "timeout", 15*time.Minute, "how long to serve")
	flags.DurationVar(&o.Deadline, "deadline", transfer.DefaultDeadline, "how long each test may take")
	flags.StringVar(&profile, "profile", "", "a JSON `file` with this kind of node's device counts and pairs")
	flags.StringVar(&o.User, "user", "", "the ordinary `user` that root runs the tests as (default: sudo's caller, else nobody)")
	flags.BoolVar(&o.UseBusyGPUs, "use-busy-gpus", false, "also test GPUs that other processes are using")
	flags.BoolVar(&o.LoadModules, "load-modules", false, "let the GPU's API load its modules and make its device nodes")
	return cmd
}
