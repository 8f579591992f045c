package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func loginLinkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login-link",
		Short: "Print a link that signs the admin in, once",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			n, err := openServersNode(cmd.Context())
			if err != nil {
				return err
			}
			defer n.Store.Close()
			link, err := n.services.Accounts.SignInLink(byOperator(cmd.Context()))
			if err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), link)
			return nil
		},
	}
}
