package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hpcimage/packer-plugin-hpc/internal/cli"
	"github.com/hpcimage/packer-plugin-hpc/internal/exit"
	"github.com/hpcimage/packer-plugin-hpc/validate/probe/explain"
)

func explainCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain [FILE]",
		Short: "Rank the causes of a failure from a job log, dmesg or journal",
		Long: "Rank the causes of a failure from a job log, dmesg or journal, each with the command that confirms it.\n" +
			"Without FILE, or with -, it reads standard input. It exits 0 whenever the log could be read.",
		Example: "  hpcprobe explain slurm-4100.out\n  (cat slurm-4100.out; sudo dmesg) | hpcprobe explain --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, log := "standard input", cmd.InOrStdin()
			if len(args) == 1 && args[0] != "-" {
				file, err := os.Open(args[0])
				if err != nil {
					return exit.With(exit.Usage, fmt.Errorf("%w\nName a log file, or pipe the log in", err))
				}
				defer file.Close()
				name, log = args[0], file
			} else if file, ok := log.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				cmd.PrintErrln("Paste the log, then press Ctrl-D.")
			}
			diagnosis, err := explainUntilCancelled(cmd.Context(), log)
			if err != nil {
				return exit.With(exit.Usage, fmt.Errorf("reading %s: %w", name, err))
			}
			if asJSON {
				return cli.PrintJSON(cmd.OutOrStdout(), diagnosis)
			}
			return diagnosis.WriteText(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	return cmd
}

// explainUntilCancelled lets Ctrl-C end a read that waits on a terminal or a pipe, which nothing else can interrupt.
func explainUntilCancelled(ctx context.Context, log io.Reader) (explain.Diagnosis, error) {
	var diagnosis explain.Diagnosis
	done := make(chan error, 1)
	go func() {
		var err error
		diagnosis, err = explain.Log(log)
		done <- err
	}()
	select {
	case err := <-done:
		return diagnosis, err
	case <-ctx.Done():
		return explain.Diagnosis{}, exit.With(exit.Incomplete, context.Cause(ctx))
	}
}
