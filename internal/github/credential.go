package github

import (
	"context"
	"errors"
	"net/http"

	"github.com/handoff/handoff/internal/fault"
)

// These are wrapped by the faults of a client that lacks the identity which a call needs.
var (
	ErrNoMachineUser = errors.New("no machine user is set")
	ErrNoApp         = errors.New("no GitHub App is set")
	ErrNotInstalled  = errors.New("the GitHub App is not installed")
)

// holder is the kind of account to which a credential belongs.
type holder int

const (
	nobody holder = iota
	machineUser
	theApp
	anInstallation
	aPerson
)

func (h holder) isOurs() bool { return h != nobody && h != aPerson }

// credential is what one request is sent with.
type credential struct {
	holder holder
	token  string
	// name outlasts a renewal, and keys the cache. quota is shared by all that spend one rate limit.
	// A credential without them is neither cached nor counted.
	name, quota string
}

// source picks the credential for a request, at the moment of use.
type source func(context.Context) (credential, error)

func (c credential) always(context.Context) (credential, error) { return c, nil }

func machineCredential(token string) credential {
	if token == "" {
		return credential{name: "anonymous", quota: "anonymous"}
	}
	return credential{holder: machineUser, token: token, name: "machine", quota: "machine"}
}

func (c *Client) hasMachineUser() bool { return c.machine.holder == machineUser }

// credential returns the App's token where the App is installed, and else the machine user's.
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
	return credential{}, fault.Permanent("Install it there, or lift its suspension, at "+r.InstallURL()+".", "%w on %s",
		ErrNotInstalled, r)
}

// GitToken returns the password with which git reads and pushes to repo, with the user name x-access-token.
// An App's token opens no other repository and expires, so ask again for each command.
func (c *Client) GitToken(ctx context.Context, repo string) (string, error) {
	return c.tokenForGit(ctx, repo, fullAccess)
}

// ReadToken is GitToken for fetching alone. A machine user has no weaker token than its only one.
func (c *Client) ReadToken(ctx context.Context, repo string) (string, error) {
	return c.tokenForGit(ctx, repo, readAccess)
}

func (c *Client) tokenForGit(ctx context.Context, repo string, access access) (string, error) {
	r, err := c.inWith(repo, access)
	if err != nil {
		return "", err
	}
	chosen, err := r.credential(ctx, access)
	if err == nil && chosen.holder == anInstallation {
		// Git cannot tell us of a 401, so a request that is usually free finds a revoked token first.
		// Any other failure of the API says nothing about git.
		_, _ = r.send(ctx, http.MethodGet, "", nil, nil)
		chosen, err = r.credential(ctx, access)
	}
	if err == nil && chosen.token == "" {
		err = fault.Permanent(fixNoIdentity, "no GitHub token is set for %s", repo)
	}
	return chosen.token, err
}
