package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/task"
)

// resumeAfterOutage resumes the tasks whose service answers again. It asks each service once.
func (s *sharedCauses) resumeAfterOutage(ctx context.Context, stuck []task.Task) error {
	answers := map[string]error{}
	for _, t := range stuck {
		var service string
		probe := s.probeRemote
		switch {
		case t.WaitsUntil(task.ModelAnswers):
			service = "model " + t.Model
			probe = func(ctx context.Context) error { return s.probeModel(ctx, t.Model) }
		case t.WaitsUntil(task.RegistryAnswers):
			image := t.Escalation.Image
			service = "image " + image
			probe = func(ctx context.Context) error { return s.publisher.ProbeImage(ctx, s.repo, image) }
		case !t.WaitsUntil(task.RemoteAnswers):
			continue
		}
		if _, asked := answers[service]; !asked {
			answers[service] = probe(ctx)
		}
		// A refusal is an answer too. The task then meets it, and reports the new cause.
		if err := answers[service]; err != nil && fault.Of(err).Kind != fault.Deterministic {
			continue
		}
		if _, err := s.publisher.Store.Apply(ctx, t.ID, task.OutageEnded{}); unlessStale(err) != nil {
			return fmt.Errorf("resuming the task %s: %w", t.ID, err)
		}
	}
	return nil
}

func (s *sharedCauses) probeRemote(ctx context.Context) error {
	remote, err := s.publisher.Settings.Remote(ctx, s.repo)
	if err != nil {
		return err
	}
	if _, err := remote.DefaultBranch(ctx); err != nil || !s.repo.OnGitHub() {
		return err
	}
	client, err := s.publisher.Settings.GitHubClient(ctx)
	if err == nil {
		_, err = client.Repository(ctx, s.repo.Name)
	}
	return err
}

func (s *sharedCauses) probeModel(ctx context.Context, name string) error {
	chosen, err := s.publisher.Settings.Model(ctx, name)
	if err != nil {
		return err
	}
	client, err := model.New(chosen.Config)
	if err != nil {
		return err
	}
	return model.Ping(ctx, client)
}

// resumeOnMendedBase resumes the tasks that one check has stopped, once it passes on their base.
func (s *sharedCauses) resumeOnMendedBase(ctx context.Context, key string, stuck []task.Task) error {
	check := stuck[0].SharedCause().BaseCheck
	b, err := s.publisher.Branches.Open(ctx, task.Task{Repo: s.repo.Name})
	if err != nil {
		return err
	}
	tip, err := b.Fetch(ctx, check.Base)
	if err != nil {
		return fmt.Errorf("fetching the base %s: %w", check.Base, err)
	}
	behind := slices.DeleteFunc(slices.Clone(stuck),
		func(t task.Task) bool { return t.DiffBase() == tip || !t.CanUpdateBranch() })
	if check.Source == task.OnGitHub {
		files := b.Mirror.Tree(ctx, tip)
		if passes, err := s.passesOnGitHub(ctx, check, stuck[0].HeadSHA, tip, files); err != nil || !passes {
			return err
		}
		return errors.Join(s.updateAll(ctx, behind), s.rerunWhereCurrent(ctx, stuck, tip))
	}
	if len(behind) == 0 {
		return nil
	}

	// Only a session can run a check in the sandbox. So one task tries the newer base, and the others follow if it
	// passes. That spares them a merge for each commit to a base that still fails.
	trial, tried := s.record.Trials[key]
	switch {
	case slices.ContainsFunc(stuck, func(t task.Task) bool { return t.DiffBase() == tip }):
		return nil // The check is running with this base, or has failed with it.
	case tried && !slices.ContainsFunc(stuck, func(t task.Task) bool { return t.ID == trial }):
		if err := s.updateAll(ctx, behind); err != nil {
			return err
		}
		delete(s.record.Trials, key)
		return s.saveRecord(ctx)
	case slices.ContainsFunc(stuck, func(t task.Task) bool { return t.Phase == task.Checking }):
		return nil
	}
	return s.startTrial(ctx, key, behind)
}

// startTrial updates the first of the tasks that can be updated.
func (s *sharedCauses) startTrial(ctx context.Context, key string, behind []task.Task) (err error) {
	for _, t := range behind {
		err = s.publisher.UpdateBranch(ctx, t)
		if err == nil {
			s.record.Trials[key] = t.ID
			return s.saveRecord(ctx)
		}
	}
	return unlessStale(err)
}

func (s *sharedCauses) updateAll(ctx context.Context, tasks []task.Task) (err error) {
	for _, t := range tasks {
		err = errors.Join(err, unlessStale(s.publisher.UpdateBranch(ctx, t)))
	}
	return err
}

// rerunWhereCurrent has GitHub repeat the failed checks of the tasks that already include the base's tip. No merge
// would start those checks again.
func (s *sharedCauses) rerunWhereCurrent(ctx context.Context, stuck []task.Task, tip string) (err error) {
	for _, t := range stuck {
		if t.DiffBase() == tip && t.WaitsUntil(task.BaseIsMended) && t.AwaitsRemoteChecks() {
			err = errors.Join(err, s.rerunFailures(ctx, t))
		}
	}
	return err
}

func (s *sharedCauses) rerunFailures(ctx context.Context, t task.Task) error {
	client, err := s.publisher.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	report, err := client.Checks(ctx, t.Repo, t.BaseRef, t.HeadSHA)
	if err != nil {
		return err
	}
	failed := slices.DeleteFunc(report.Checks, func(check github.Check) bool { return !hasFailed(check) })
	reruns, _, err := requestReruns(ctx, client, t, failed)
	if err != nil {
		return fmt.Errorf("rerunning the checks of the task %s: %w", t.ID, err)
	}
	_, err = s.publisher.Store.Apply(ctx, t.ID, task.BaseCheckPassed{Reruns: reruns})
	return unlessStale(err)
}
