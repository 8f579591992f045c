package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
)

func auditCommand() *cobra.Command {
	var anchor string
	verify := &cobra.Command{
		Use:   "verify",
		Short: "Check that no entry of the audit log was changed or removed",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			anchor = strings.TrimSpace(anchor)
			if cmd.Flags().Changed("anchor") && !regexp.MustCompile(`^\d+:[0-9a-f]{64}$`).MatchString(anchor) {
				return errors.New(
					"--anchor takes what an earlier run printed: a number, a colon and 64 hexadecimal digits",
				)
			}
			n, err := openServersNode(cmd.Context())
			if err != nil {
				return err
			}
			defer n.Store.Close()
			last, err := n.Store.VerifyAudit(cmd.Context(), anchor)
			switch {
			case err != nil:
				return err
			case last.Seq == 0:
				fmt.Fprintln(cmd.OutOrStdout(), "The audit log is empty.")
			default:
				fmt.Fprintf(cmd.OutOrStdout(),
					"The audit log is whole, up to entry %d.\nKeep this elsewhere, for the next time: --anchor %s\n",
					last.Seq, last.Anchor())
			}
			return nil
		},
	}
	verify.Flags().StringVar(&anchor, "anchor", "", "an earlier run's anchor, which the log must still hold")
	audit := &cobra.Command{Use: "audit", Short: "Work with a server's audit log"}
	audit.AddCommand(verify)
	return audit
}
