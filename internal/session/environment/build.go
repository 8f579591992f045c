package environment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/prepared"
	"github.com/handoff/handoff/internal/workspace/reads"
	"github.com/handoff/handoff/internal/workspace/services"
	"github.com/handoff/handoff/internal/workspace/setup"
)

// Outcome is the result of the setup steps.
type Outcome struct {
	// Env holds the environment variables that the steps exported, including PATH.
	Env []string
	// Minted has the tokens that the steps named with ::add-mask::, which their variables and files may still hold.
	Minted []string
	// Failure is a sentence that says why the steps did not finish, or is empty. Output is the failed step's output.
	Failure, Output string
}

// trust says what a run of the setup steps is given.
type trust int

const (
	// asStranger is for another branch's setup file, which gets no secrets.
	asStranger trust = iota
	// asAgent is for steps that run on a task's files. They get the secrets that the agent's shell has.
	// Only that task sees what they leave, so nothing needs to be removed afterwards.
	asAgent
	// asDefaultBranch gets a token too. Other tasks start from the result, so secrets are removed from it.
	asDefaultBranch
)

// run describes one run of the setup steps.
type run struct {
	plan        *repoconfig.Setup
	ref, commit string
	trust       trust
	log         func(event.Payload)
	// reads, if set, receives what the steps used of the checkout.
	reads *reads.Set
}

func (s *Source) defaultCheckout() workspace.Checkout {
	ref, commit := s.Default.Ref, s.Default.SHA
	return workspace.Checkout{Branch: ref, Head: commit, BaseRef: ref, Base: commit, Services: s.services.list}
}

// build returns the function that builds the default branch's environment for the cache.
func (s *Source) build(openNetwork OpenNetwork, log func(event.Payload)) prepared.Build {
	return func(ctx context.Context, files string) (record prepared.Record, err error) {
		var kept details
		c := s.defaultCheckout()
		if s.runsSteps() {
			var done func()
			c.Network, done = openNetwork(log)
			defer done()
		}
		w, err := s.checkOut(ctx, c, s.Plan, log)
		if err != nil {
			return record, err
		}
		defer w.Close()
		if s.runsSteps() {
			log(note("Running the setup steps of %s at %s.", c.Branch, task.Short(c.Head)))
			steps := run{plan: s.Plan, ref: c.Branch, commit: c.Head, trust: asDefaultBranch, log: log}
			steps.reads = &kept.Reads
			kept.Outcome, err = s.runSteps(ctx, w, steps)
			if err != nil {
				return record, err
			}
			if readsThroughGit(s.PlanText, s.Branch.Mirror.Tree(ctx, c.Head), kept.Reads) {
				kept.Reads = reads.Set{}
			}
		}
		kept.Prepared, err = w.Keep(ctx, c.Head, files, s.runsSteps())
		if err != nil {
			return record, err
		}
		record = prepared.Record{Commit: c.Head, Recipe: s.recipe(), Failed: kept.Outcome.Failure != ""}
		record.Images = append(s.services.imageIDs(), s.base.id())
		record.Details, err = json.Marshal(kept)
		return record, err
	}
}

// Try runs a plan from scratch on a checkout, and caches nothing. Only the default branch's commit gets secrets and
// the setup network.
func (s *Source) Try(ctx context.Context, plan *repoconfig.Setup, c workspace.Checkout) (Outcome, error) {
	if err := s.chooseBase(ctx, s.Manager.Images.Pull); err != nil {
		return Outcome{}, err
	}
	isTrusted := c.Head == s.Default.SHA
	steps := run{plan: plan, ref: c.BaseRef, commit: c.Head, trust: asStranger, log: s.Log}
	if isTrusted {
		steps.trust = asDefaultBranch
		var done func()
		c.Network, done = s.SetupNetwork(s.Log)
		defer done()
	} else {
		s.Log(note("This is not the default branch, so the steps run behind the firewall and with no secrets."))
	}
	own, err := s.findServices(ctx, plan, steps.trust)
	if err != nil {
		return Outcome{}, err
	}
	defer own.release()
	c.Services = own.list
	w, err := s.checkOut(ctx, c, plan, s.Log)
	if err != nil {
		return Outcome{}, err
	}
	defer w.Close()
	for _, problem := range setup.Check(plan, s.Branch.Mirror.Tree(ctx, c.Head), w.HasRoot()) {
		s.Log(event.SessionWarning{WarningType: "setup", Message: problem.String()})
	}
	return s.runSteps(ctx, w, steps)
}

// checkOut returns a new workspace with the files of c.Head. It looks for no prepared environment.
func (s *Source) checkOut(
	ctx context.Context, c workspace.Checkout, plan *repoconfig.Setup, log func(event.Payload),
) (_ *workspace.Workspace, err error) {
	c.Tree, err = s.Branch.Mirror.TreeOf(ctx, c.Head)
	if err != nil {
		return nil, err
	}
	c.Submodules, _, err = s.Branch.Submodules(ctx, c.Head, c.Tree)
	if err != nil {
		return nil, err
	}
	return s.create(ctx, c, plan, log)
}

// runSteps runs the setup steps in w, and then removes the files and variables that hold a secret which must not stay.
func (s *Source) runSteps(ctx context.Context, w *workspace.Workspace, r run) (outcome Outcome, err error) {
	cfg, supplied, err := s.configure(ctx, w, r)
	if err != nil {
		return outcome, err
	}
	if r.trust == asAgent {
		supplied = nil
	}
	result, failures, err := r.perform(ctx, w, cfg)
	if err != nil {
		return outcome, err
	}
	if step := result.Failed; step != nil {
		outcome.Failure = fmt.Sprintf("The setup step “%s” failed.", untrusted.Line(step.Name, 100))
		outcome.Output = step.Output
	}
	if err := saveServices(ctx, w.Services, cfg, supplied, failures, &outcome); err != nil {
		return outcome, err
	}
	if path := slices.Concat(result.Path, []string{w.SearchPath()}, result.LastPath); len(path) > 1 {
		result.Env = append(result.Env, "PATH="+strings.Join(path, ":"))
	}
	forms := secret.Forms(supplied...)
	removed, err := w.RemoveFilesHolding(ctx, forms)
	if err != nil {
		return outcome, fmt.Errorf("clearing secrets from the environment: %w", err)
	}
	for _, entry := range result.Env {
		if slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(entry, form) }) {
			name, _, _ := strings.Cut(entry, "=")
			removed = append(removed, "$"+name)
		} else {
			outcome.Env = append(outcome.Env, entry)
		}
	}
	for _, value := range result.Masks {
		// A masked word or number, such as an account's ID, may be ordinary text in the repository.
		if secret.LooksRandom(value) && !slices.Contains(supplied, value) {
			outcome.Minted = append(outcome.Minted, value)
		}
	}
	if len(removed) > 0 {
		names := untrusted.Line(strings.Join(removed, ", "), 1000)
		message := "These held a secret or the steps' token, so they were removed: " + names
		r.log(event.SessionWarning{WarningType: "setup", Message: cfg.Mask(message)})
	}
	return outcome, w.AfterSetup(ctx)
}

// perform starts the services and runs the steps. failures has the services that did not start.
func (r run) perform(
	ctx context.Context, w *workspace.Workspace, cfg setup.Config,
) (result setup.Result, failures []services.Failure, err error) {
	if r.reads != nil {
		stop, err := w.WatchReads(ctx)
		if err != nil {
			return result, nil, err
		}
		defer func() { *r.reads = stop() }()
	}
	failures, err = startServices(ctx, w.Services, cfg)
	if err != nil {
		return result, nil, err
	}
	result, err = setup.Run(ctx, r.plan, cfg)
	if err != nil {
		return result, nil, fmt.Errorf("running the setup steps: %w", err)
	}
	return result, failures, nil
}

// configure returns the steps' configuration, and the values of the secrets that it gives them.
func (s *Source) configure(
	ctx context.Context, w *workspace.Workspace, r run,
) (cfg setup.Config, supplied []string, err error) {
	cfg = setup.Config{
		Sandbox: w, Workspace: w.Root(), Home: w.Home(), Repo: s.Branch.Repo.Name, Ref: r.ref, SHA: r.commit,
		Services: w.Services.Context(),
		Action:   s.Branch.Action,
		Started:  func(name string) { r.log(event.SetupStepStarted{Name: name}) },
		Finished: func(step setup.Step) {
			r.log(event.SetupStepFinished{
				Name:         step.Name,
				Outcome:      step.Outcome,
				Output:       step.Output,
				Milliseconds: step.Took.Milliseconds(),
			})
		},
	}
	cfg.HasRoot = w.HasRoot()
	cfg.SharedTools = s.Workspaces.Tools
	cfg.SharedToolsDir = s.Workspaces.Launcher.Path(s.Workspaces.Launcher.ToolCacheMount())
	cfg.ServerURL, cfg.APIURL, err = s.Branch.GitHubAddresses(ctx)
	if err != nil {
		return cfg, nil, err
	}
	cfg.Variables, cfg.Secrets = s.valuesFor(r.trust != asStranger)
	supplied = slices.Collect(maps.Values(cfg.Secrets))
	granted := r.plan.Permissions
	mayReadContents := granted == nil || cmp.Or(granted["contents"], granted["*"], "none") != "none"
	if r.trust == asDefaultBranch && mayReadContents {
		cfg.Token, err = s.Branch.SetupToken(ctx)
		if cfg.Token != "" {
			supplied = append(supplied, cfg.Token)
		}
	}
	maskSupplied := secret.Masker(secret.Forms(supplied...)...)
	cfg.Mask = func(text string) string { return maskSupplied(s.Mask(text)) }
	return cfg, supplied, err
}

// valuesFor returns the variables and the secrets by their names.
func (s *Source) valuesFor(withSecrets bool) (variables, secrets map[string]string) {
	variables = map[string]string{}
	secrets = map[string]string{}
	for _, v := range s.Values {
		if !v.Secret {
			variables[v.Name] = v.Value
		} else if withSecrets {
			secrets[v.Name] = v.Value
		}
	}
	return variables, secrets
}
