package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/sdkserver"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/untrusted"
)

const connectionTokenVariable = "COPILOT_CONNECTION_TOKEN"

// commandFor picks the command when only flags are given, which is how programs invoke `copilot`.
func commandFor(flags []string) string {
	has := func(names ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(names, flag) })
	}
	if has("--headless", "--server") && !has("-p", "--prompt") {
		return "sdk"
	}
	return "run"
}

type sdkFlags struct {
	stdio               bool
	host, tokenVariable string
	port, idleSeconds   int
}

func sdkCommand() *cobra.Command {
	var f sdkFlags
	command := &cobra.Command{
		Use:   "sdk",
		Short: "Be the runtime of a program written for GitHub's Copilot SDKs; also `handoff --headless`",
		Args:  cobra.NoArgs,
		RunE:  f.serve,
	}
	flags := command.Flags()
	flags.BoolVar(&f.stdio, "stdio", false, "Serve one client on the standard streams, instead of any number over TCP")
	flags.StringVar(&f.host, "host", "127.0.0.1", "The loopback address to listen on")
	flags.IntVar(&f.port, "port", 0, "The port to listen on; by default a free one")
	flags.IntVar(&f.idleSeconds, "session-idle-timeout", 0, "Close a session after this many idle seconds")
	flags.StringVar(&f.tokenVariable, "auth-token-env", "",
		"A variable with a GitHub token, which is kept from the agent")
	const unneeded = "Accepted because the SDKs pass it"
	flags.String("log-level", "", unneeded)
	for _, name := range []string{"headless", "server", "no-auto-update", "no-auto-login"} {
		flags.Bool(name, false, unneeded)
	}
	return command
}

func (f *sdkFlags) serve(cmd *cobra.Command, _ []string) (err error) {
	if err := secret.Shield(); err != nil {
		return err
	}
	server := &sdkserver.Server{
		Version: version, Token: os.Getenv(connectionTokenVariable), SecretVariables: []string{f.tokenVariable},
		IdleTimeout: time.Duration(f.idleSeconds) * time.Second,
	}
	server.Dir, err = directory(".")
	if err != nil {
		return err
	}
	server.StoreDir, err = sdkStoreDir()
	if err != nil {
		return err
	}
	// Catch SIGPIPE. A write to a client that has gone must not kill the process before it stops the agent's commands.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx := untilSignal(cmd.Context())
	if f.stdio {
		server.Token = "" // Only the parent has these streams.
		server.Serve(ctx, sdkserver.Stream{Reader: os.Stdin, WriteCloser: os.Stdout})
		return nil
	}
	if !untrusted.IsLoopback(f.host) {
		return errors.New(
			"--host must be a loopback address: a client can run any command, and the connection is not encrypted",
		)
	}
	if server.Token == "" && !sdkserver.KnowsPeers {
		return fmt.Errorf("set %s, or any user of this machine could connect and run commands as you",
			connectionTokenVariable)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(f.host, strconv.Itoa(f.port)))
	if err != nil {
		return err
	}
	// The SDKs parse this line to find the port.
	fmt.Printf("Handoff is listening on port %d\n", listener.Addr().(*net.TCPAddr).Port)
	return server.Listen(ctx, listener)
}

// sdkStoreDir returns where SDK sessions are stored. The SDKs pass their baseDirectory option as COPILOT_HOME, so that
// each program can keep its sessions apart.
func sdkStoreDir() (string, error) {
	if home := os.Getenv("COPILOT_HOME"); home != "" {
		return filepath.Abs(filepath.Join(home, "handoff-sessions"))
	}
	dir, err := dataDir(&variables{lookup: os.Getenv})
	return filepath.Join(dir, "sdk-sessions"), err
}
