package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// RepositoryWarning is something on GitHub that will get in the way of a repository's tasks.
type RepositoryWarning struct {
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// ErrUnverifiableKey means that commits would be signed with a key that GitHub cannot verify.
var ErrUnverifiableKey = fault.Permanent(
	"Unset HANDOFF_SIGNING_KEY_FILE, and GitHub signs the App's commits. Or connect a machine user that has the key.",
	"a signing key is set, but GitHub verifies one only for a machine user")

// CheckSigningKey returns ErrUnverifiableKey if a key is set and the App is Handoff's only account.
func CheckSigningKey(ctx context.Context, s *settings.Settings) error {
	connection, err := s.GitHub(ctx)
	if err == nil && s.Env.SigningKey != "" && connection.App != nil && connection.Token == "" {
		return ErrUnverifiableKey
	}
	return err
}

// Probe asks GitHub what will get in the way of a repository's tasks. It changes nothing. If GitHub cannot be asked,
// that is a warning too.
func Probe(ctx context.Context, s *settings.Settings, repo store.Repository) []RepositoryWarning {
	if !repo.OnGitHub() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	p := probe{repo: repo, hasKey: s.Env.SigningKey != ""}
	if err := p.run(ctx, s); err != nil {
		text, fix := fault.Describe(err)
		p.warn(fix, "%s", untrusted.Sentence(text))
	}
	return p.warnings
}

type probe struct {
	repo     store.Repository
	hasKey   bool
	warnings []RepositoryWarning
}

func (p *probe) warn(fix, format string, args ...any) {
	p.warnings = append(p.warnings, RepositoryWarning{Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (p *probe) run(ctx context.Context, s *settings.Settings) error {
	client, err := s.GitHubClient(ctx)
	if err != nil {
		return err
	}
	if _, err := client.Repository(ctx, p.repo.Name); err != nil {
		return err
	}
	can, err := client.Abilities(ctx, p.repo.Name, p.repo.DefaultBranch)
	if err != nil {
		return err
	}
	p.judgeAccess(can, client.InstallURL())
	base, err := client.BranchRules(ctx, p.repo.Name, p.repo.DefaultBranch)
	if err != nil {
		return err
	}
	branch := task.BranchName(p.repo.Rules.Prefix(), "Fix the build", "00000000-0000-0000-0000-000000000000")
	head, err := client.BranchRules(ctx, p.repo.Name, branch)
	if err != nil {
		return err
	}
	p.judgeBranch(branch, head)
	p.judgeCommits(can, base, head)
	return CheckSigningKey(ctx, s)
}

func (p *probe) judgeAccess(can github.Abilities, installURL string) {
	if can.UnlistedOwner != "" {
		p.warn(github.FixUnlistedOwner(can.UnlistedOwner),
			"Handoff ignores the GitHub App here, because %s is not an allowed owner. It acts as the machine user.",
			can.UnlistedOwner)
	} else if can.HasApp && !can.AsApp {
		p.warn("Install it at "+installURL+".",
			"The GitHub App is not installed here, so Handoff acts as the machine user "+
				"and gets no webhooks from the App.")
	}
	if len(can.MissingPermissions) > 0 {
		p.warn("Add them in the App's settings on GitHub, and accept the change on its installation.",
			"The GitHub App lacks these permissions: %s.", strings.Join(can.MissingPermissions, ", "))
	}
	if !can.ReadsChecks && !can.AsApp {
		p.warn("Use the GitHub App, or a classic token. A fine-grained token cannot be allowed to read checks.",
			"The machine user's token cannot read checks. Handoff sees Actions jobs and commit statuses, "+
				"but not the checks of other Apps, nor annotations.")
	}
}

func (p *probe) judgeBranch(branch string, rules github.BranchRules) {
	const fix = "Change the repository's branch prefix in Handoff, or exempt that prefix from the rule on GitHub."
	if rules.RestrictsCreation {
		p.warn(fix, "A rule restricts who can create a branch such as %s.", branch)
	}
	for _, pattern := range rules.BranchNames {
		if !pattern.Allows(branch) {
			p.warn(fix, "GitHub will refuse a branch such as %s, because its name %s.", branch, pattern)
		}
	}
}

func (p *probe) judgeCommits(can github.Abilities, base, head github.BranchRules) {
	if (base.Signatures || head.Signatures) && !can.AsApp && !p.hasKey {
		p.warn("Install the GitHub App here. Or set HANDOFF_SIGNING_KEY_FILE, and add that key to the machine user "+
			"as a signing key.", "A rule requires signed commits, and the machine user's are not signed.")
	}
	wantsSignOff := func(rule github.Pattern) bool {
		return !rule.Negate && strings.Contains(strings.ToLower(rule.Pattern), "signed-off-by")
	}
	messageRules := slices.Concat(base.CommitMessages, head.CommitMessages)
	if !p.repo.Rules.SignOff && slices.ContainsFunc(messageRules, wantsSignOff) {
		p.warn("Switch on sign-off in the repository's settings in Handoff.",
			"A rule requires a Signed-off-by line in each commit, and Handoff's commits have none.")
	}
}
