package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func loginLinkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "login-link",
		Short: "Print a link that signs the admin in, once",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := loadConfig(os.Getenv)
			if err != nil {
				return err
			}
			if _, err := os.Stat(c.DataDir); err != nil && c.databaseURL == "" {
				return fmt.Errorf("no server keeps its data in %s; run this as the server's user, with its HANDOFF_DATA_DIR", c.DataDir)
			}
			n, err := openNode(cmd.Context(), c)
			if err != nil {
				return err
			}
			defer n.Store.Close()
			link, err := n.SignInLink(cmd.Context())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), link)
			}
			return err
		},
	}
}
