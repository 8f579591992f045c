package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// Remote is a repository's address and its credentials.
type Remote struct {
	URL string
	// Identity, if set, names the repository's mirror in place of URL, which another repository can take over.
	Identity string
	// Token is the password over HTTPS.
	Token string
	// DeployKey is a private key for SSH. Without one, ssh uses the worker's own.
	DeployKey string
	// KnownHosts is the file where a host's key is remembered at first contact.
	KnownHosts string
	// Outage is set if an outage kept Handoff from getting the token. Each use of the remote then fails with it, while
	// work that needs only the mirror goes on.
	Outage error
}

var scpStyle = lazyregexp.New(`^(?:\w[\w.-]*@)?\w[\w.-]*:[^:\s-][^\s]*$`)

// CheckURL says what is wrong with the address of a remote, if anything.
func CheckURL(address string) error {
	if strings.ContainsFunc(address, func(r rune) bool { return r < ' ' }) {
		return errors.New("it contains a control character")
	}
	if filepath.IsAbs(address) || !strings.Contains(address, "://") && scpStyle.MatchString(address) {
		return nil
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return errors.New("it is not a URL")
	}
	if _, hasPassword := parsed.User.Password(); hasPassword {
		return errors.New("it contains a password; give that as the token, which is stored encrypted")
	}
	host := parsed.Hostname()
	switch {
	case parsed.Scheme == "http" && !untrusted.IsLoopback(host):
		return errors.New("http:// would send the code and the token in the clear; use https://")
	case parsed.Scheme == "file",
		host != "" && host[0] != '-' && (parsed.Scheme == "https" || parsed.Scheme == "http" || parsed.Scheme == "ssh"):
		return nil
	}
	return errors.New("use an https:// or ssh:// URL, user@host:path, or an absolute path on the worker")
}

// IsLocal reports whether the remote is a directory on this machine.
func (r Remote) IsLocal() bool { return filepath.IsAbs(r.URL) || strings.HasPrefix(r.URL, "file://") }

// run runs a command that talks to the remote. Credentials travel in its environment, not its arguments.
func (r Remote) run(ctx context.Context, c command, args ...string) (string, error) {
	if r.Outage != nil {
		return "", r.Outage
	}
	if parsed, err := url.Parse(r.URL); err == nil && r.Token != "" && parsed.Host != "" {
		// The helper is set for this host only, so that a redirect elsewhere gets no token.
		host := parsed.Scheme + "://" + parsed.Host
		c.config = [][2]string{{
			"credential." + host + ".helper",
			`!f() { printf 'username=%s\npassword=%s\n' "$HANDOFF_GIT_USER" "$HANDOFF_GIT_TOKEN"; }; f`,
		}}
		// Otherwise a public repository is fetched anonymously, under lower limits. git before 2.46 ignores this.
		c.config = append(c.config, [2]string{"http." + host + ".proactiveAuth", "basic"})
		c.env = []string{
			"HANDOFF_GIT_USER=" + cmp.Or(parsed.User.Username(), "x-access-token"),
			"HANDOFF_GIT_TOKEN=" + r.Token,
		}
	}
	ssh := `ssh -o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=30 -o StrictHostKeyChecking=accept-new`
	if r.KnownHosts != "" {
		ssh += ` -o UserKnownHostsFile="\"$HANDOFF_KNOWN_HOSTS\""`
	}
	if r.DeployKey != "" {
		key, err := os.CreateTemp("", "handoff-key-")
		if err != nil {
			return "", err
		}
		defer os.Remove(key.Name())
		_, err = key.WriteString(r.DeployKey)
		if err := errors.Join(err, key.Close()); err != nil {
			return "", err
		}
		ssh += ` -o IdentitiesOnly=yes -i "$HANDOFF_DEPLOY_KEY"`
		c.env = append(c.env, "HANDOFF_DEPLOY_KEY="+key.Name())
	}
	c.env = append(c.env, "GIT_SSH_COMMAND="+ssh, "GIT_SSH_VARIANT=ssh", "HANDOFF_KNOWN_HOSTS="+r.KnownHosts)
	output, err := c.run(ctx, args...)
	return output, r.classify(err)
}

var (
	refusedCredentials = lazyregexp.New(`(?i)authentication failed|could not read (username|password)|` +
		`permission denied|permission to .* denied|error: 40[13]|invalid format|write access .* not granted`)
	sha256Line        = lazyregexp.New(`(?m)^[0-9a-f]{64}\t`)
	missingRepository = lazyregexp.New(
		`(?i)repository .*not found|does not appear to be a git repository|error: 404`,
	)
)

func (r Remote) classify(err error) error {
	failed, ok := errors.AsType[*commandError](err)
	if !ok {
		return err
	}
	switch {
	case refusedCredentials.MatchString(failed.output):
		return fault.Permanent("Give Handoff a token or deploy key that can read and write this repository.",
			"%s refused Handoff's credentials: %w", r.URL, err)
	case missingRepository.MatchString(failed.output):
		return fault.Permanent("Check the address, and that Handoff's credentials can see it.",
			"no git repository was found at %s: %w", r.URL, err)
	case strings.Contains(failed.output, "Host key verification failed"):
		return fault.Permanent(
			"If the host's key really changed, remove its line from known_hosts in the data directory.",
			"the SSH key of %s is not the one that Handoff knows: %w", r.URL, err,
		)
	case serverFailure.MatchString(failed.output) && !fault.DiskFull(err):
		return fault.Outage(fault.GitServer, err)
	}
	return err
}

var listings coalescer[Remote]

// DefaultBranch asks the remote which branch HEAD points to. If HEAD is unborn, it returns the first branch.
func (r Remote) DefaultBranch(ctx context.Context) (string, error) {
	branches, err := r.Branches(ctx)
	if err != nil {
		return "", err
	}
	return branches[0], nil
}

// Branches asks the remote for its branches. There is at least one, and the default branch is the first.
func (r Remote) Branches(ctx context.Context) (branches []string, err error) {
	listing, err := listings.do(ctx, r, func() (string, error) {
		return r.run(ctx, command{}, "ls-remote", "--symref", "--", r.URL, "HEAD", "refs/heads/*")
	})
	if err != nil {
		return nil, err
	}
	if sha256Line.MatchString(listing) {
		return nil, fault.Permanent("", "%s names its objects by SHA-256, which Handoff does not support", r.URL)
	}
	for line := range strings.Lines(listing) {
		_, rest, isBranch := strings.Cut(line, "refs/heads/")
		name, _, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), "\t")
		// The default branch is listed twice: first as the target of HEAD.
		if isBranch && (len(branches) == 0 || name != branches[0]) {
			branches = append(branches, name)
		}
	}
	if len(branches) == 0 {
		return nil, fault.Permanent("Push a first commit to it.", "%s is %w", r.URL, ErrEmpty)
	}
	return branches, nil
}

var (
	// ErrEmpty means that a repository has no branches.
	ErrEmpty = errors.New("an empty repository, with no commit to start from")
	// ErrNoBranch means that a repository has no such branch.
	ErrNoBranch = errors.New("does not exist")
)

// FindBranch returns a branch's commit, or a deterministic fault that wraps ErrNoBranch or ErrEmpty.
func (r Remote) FindBranch(ctx context.Context, branch string) (string, error) {
	sha, err := r.branchTip(ctx, branch)
	if err != nil || sha != "" {
		return sha, err
	}
	usual, err := r.DefaultBranch(ctx)
	if err != nil {
		return "", err
	}
	return "", fault.Permanent(fmt.Sprintf("Push that branch, or start from another, such as %q.", usual),
		"the base branch %q %w in the repository", branch, ErrNoBranch)
}

func (r Remote) branchTip(ctx context.Context, branch string) (string, error) {
	listing, err := r.run(ctx, command{}, "ls-remote", "--", r.URL, "refs/heads/"+branch)
	for line := range strings.Lines(listing) {
		if sha, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); ref == "refs/heads/"+branch {
			return sha, err
		}
	}
	return "", err
}
