package branch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/workspace/git"
)

// otherRepo is a repository that a task reads besides its own: a submodule or an action.
type otherRepo struct {
	name     string
	isShared bool
	remote   git.Remote
	mirror   *git.Mirror
}

// openOther uses a token only for repositories that the operator has shared. Otherwise a writer of one repository could
// read any other by naming it. All others are read anonymously from publicHost.
func (b *Branch) openOther(ctx context.Context, purpose, publicHost, name string) (o otherRepo, err error) {
	o = otherRepo{name: name, remote: git.Remote{URL: publicHost + "/" + name + ".git"}}
	o.isShared = slices.ContainsFunc(b.settings.Env.SharedRepositories, func(pattern string) bool {
		matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return matches
	})
	// Shared and public mirrors are separate, so that a cached commit cannot be read once sharing has ended.
	cache := "public"
	if o.isShared {
		client, err := b.settings.GitHubClient(ctx)
		if err != nil {
			return o, err
		}
		o.remote.Token, err = client.ReadToken(ctx, name)
		if fault.IsOutage(err) {
			o.remote.Outage = err
		} else if err != nil {
			return o, err
		}
		cache = "shared"
		o.remote.URL = client.GitURL(name)
	}
	o.mirror, err = git.MirrorOf(ctx, filepath.Join(b.settings.Env.DataDir, purpose, cache), o.remote)
	return o, err
}

// explain says why ref could not be fetched.
func (o otherRepo) explain(ref string, err error) error {
	switch {
	case err == nil:
	case strings.Contains(err.Error(), "not our ref"), strings.Contains(err.Error(), "couldn't find remote ref"):
		return fault.Permanent("", "%s does not have %s", o.name, ref)
	case !o.isShared && fault.Of(err).Kind == fault.Deterministic:
		return fault.Permanent("", "%s does not exist, or is neither public nor in HANDOFF_SHARED_REPOSITORIES",
			o.name)
	}
	return err
}

// Action writes the files of an action's repository as a tar archive.
func (b *Branch) Action(ctx context.Context, name, ref string, archive io.Writer) error {
	if !repositoryPath.MatchString("/" + name) {
		return fmt.Errorf("%q is not of the form owner/repo", name)
	}
	host, _, err := b.GitHubAddresses(ctx)
	if err != nil {
		return err
	}
	o, err := b.openOther(ctx, "actions", cmp.Or(b.settings.Env.ActionsURL, host), name)
	if err != nil {
		return err
	}
	return o.explain(ref, o.mirror.Archive(ctx, o.remote, ref, archive))
}

// GitHubAddresses returns the URLs of GitHub's pages and of its API, even if no account is connected.
func (b *Branch) GitHubAddresses(ctx context.Context) (web, api string, err error) {
	connection, err := b.settings.GitHub(ctx)
	if err != nil {
		return "", "", err
	}
	client, err := github.New(github.Config{WebURL: connection.URL})
	if err != nil {
		return "", "", err
	}
	return client.WebURL(), client.APIURL(), nil
}

// SetupToken returns a token that can only read this repository. It is empty without a GitHub App to create one.
func (b *Branch) SetupToken(ctx context.Context) (string, error) {
	if !b.Repo.OnGitHub() {
		return "", nil
	}
	connection, err := b.settings.GitHub(ctx)
	if err != nil {
		return "", err
	}
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return "", err
	}
	token, err := client.ReadToken(ctx, b.Repo.Name)
	if token == strings.TrimSpace(connection.Token) {
		return "", err // This is the machine user's token, which can also write.
	}
	return token, err
}
