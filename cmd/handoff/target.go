package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/handoff/handoff/cmd/handoff/client"
)

// target is the repository in which a command starts work: the one that --repo names, or else this checkout's.
type target struct {
	repoName string
	repo     client.Repository
	checkout client.Checkout
	// remote is the name of repo's remote. It is empty if the working directory is not a checkout of repo.
	remote string
}

func (t *target) registerTarget(flags *pflag.FlagSet) {
	flags.StringVarP(&t.repoName, "repo", "R", "", "the repository, as `owner/repo`, instead of this checkout's")
}

func (t *target) findRepository(ctx context.Context, c *console) (err error) {
	t.checkout, err = client.OpenCheckout(ctx, ".")
	switch {
	case t.repoName != "":
		t.repo, err = c.Repository(ctx, t.repoName)
	case err != nil:
		return misuse("name a repository with --repo, or run this in a checkout (%w)", err)
	case len(t.checkout.Remotes) == 0:
		return misuse("this checkout has no remote; name a repository with --repo")
	default:
		t.repo, err = c.RepositoryAt(ctx, t.checkout.Remotes)
	}
	t.remote = t.checkout.RemoteOf(t.repo)
	switch {
	case err != nil:
		return err
	case !t.repo.Enabled:
		return fmt.Errorf("%s is switched off. %s", t.repo.Name, t.repo.EnabledReason)
	case t.repo.Role == "read":
		return fmt.Errorf("this takes write access to %s, and this token's owner can only read it", t.repo.Name)
	}
	return nil
}
