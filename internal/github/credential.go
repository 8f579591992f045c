package github

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff/handoff/internal/fault"
)

// A fault wraps one of these errors when the client lacks the identity that a call needs.
var (
	ErrNoMachineUser = errors.New("no machine user is set")
	ErrNoApp         = errors.New("no GitHub App is set")
	ErrNotInstalled  = errors.New("the GitHub App is not installed")
)

// accountKind is the kind of account that a credential belongs to.
type accountKind int

const (
	anonymous accountKind = iota
	machineUser
	appAccount
	installationAccount
	personAccount
)

// isOurs reports whether the account is one of Handoff's own, as opposed to a person's or none.
func (k accountKind) isOurs() bool { return k != anonymous && k != personAccount }

// credential is a token, with what the transport must know about it.
type credential struct {
	holder accountKind
	token  string
	// name keys the response cache, and stays the same when the token is renewed. Without it nothing is cached.
	name string
	// quota names the rate limit that the credential spends, which several may share. Without it nothing is counted.
	quota  string
	warmUp *warmUp
}

// credentialSource returns the credential for a request. It is called just before the request is sent.
type credentialSource func(context.Context) (credential, error)

// fixed is a credentialSource that always returns c.
func (c credential) fixed(context.Context) (credential, error) { return c, nil }

func machineCredential(token string) credential {
	if token == "" {
		return credential{name: "anonymous", quota: "anonymous"}
	}
	return credential{holder: machineUser, token: token, name: "machine", quota: "machine"}
}

func (c *Client) hasMachineUser() bool { return c.machine.holder == machineUser }

// credential returns the App's token if the App is installed on the repository, and otherwise the machine user's.
func (r repoClient) credential(ctx context.Context, access access) (credential, error) {
	if r.app == nil {
		return r.machine, nil
	}
	token, installed, err := r.installationToken(ctx, access)
	switch {
	case err != nil || installed:
		return token, err
	case r.hasMachineUser():
		return r.machine, nil
	}
	return credential{}, r.whyNoInstallation()
}

// GitToken returns the password with which git fetches from and pushes to repo. The user name is x-access-token. An
// App's token works for this repository only and expires, so call GitToken again for each command.
func (c *Client) GitToken(ctx context.Context, repo string) (string, error) {
	return c.tokenForGit(ctx, repo, fullAccess)
}

// ReadToken is like GitToken, but an App's token can only fetch. A machine user's token cannot be narrowed, so it is
// returned as it is.
func (c *Client) ReadToken(ctx context.Context, repo string) (string, error) {
	return c.tokenForGit(ctx, repo, readAccess)
}

func (c *Client) tokenForGit(ctx context.Context, repo string, access access) (string, error) {
	r, err := c.forRepoWith(repo, access)
	if err != nil {
		return "", err
	}
	chosen, err := r.credential(ctx, access)
	if err != nil {
		return "", err
	}
	if chosen.holder == installationAccount {
		// A 401 that git receives never reaches this client, so a revoked token would stay cached. This request,
		// usually a free 304, makes the transport replace such a token. Any other failure of it says nothing about git.
		_, _ = r.send(ctx, http.MethodGet, "", nil, nil)
		chosen, err = r.credential(ctx, access)
		if err != nil {
			return "", err
		}
	}
	if chosen.token == "" {
		return "", fault.Permanent(fixNoIdentity, "no GitHub token is set for %s", repo)
	}
	return chosen.token, nil
}
