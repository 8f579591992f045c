package session

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/store"
)

// How long other tasks may use a base's results. A failure is kept for less, because its cause may pass.
const (
	passLifetime    = 24 * time.Hour
	failureLifetime = time.Hour
)

// baseResults shares the runs of the checks on one base commit between tasks.
type baseResults struct {
	store       *store.Store
	repo        string
	environment *environment.Source
	// inputs describes everything that the runs depend on, other than the environment's recipe.
	inputs string
}

func (s *session) sharedBaseResults() baseResults {
	t := s.task
	repo := s.branch.Repo
	return baseResults{
		store:       s.runner.Store,
		repo:        t.Repo,
		environment: s.environment,
		inputs: fmt.Sprintf("%q %q %q %#v %#v %#v %v %v %v", t.DiffBase(), t.BaseRef, t.Target(), t.Rules.Checks,
			t.Rules.Tools, s.environment.Values, s.egress.task.Current(), repo.RootFilesystem, repo.Resources),
	}
}

// key hashes the inputs. The recipe is salted, so the key does not give away a weak secret among the values.
func (b baseResults) key(ctx context.Context) (string, error) {
	recipe, err := b.environment.Recipe(ctx)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(recipe+b.inputs))), err
}

// load returns the runs that a task has shared, or nil.
func (b baseResults) load(ctx context.Context) (runs []checkRun, _ error) {
	key, err := b.key(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := b.store.BaseResults(ctx, b.repo, key)
	if err == nil && stored != nil {
		err = json.Unmarshal(stored, &runs)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the base's results: %w", err)
	}
	return runs, nil
}

// share stores runs for other tasks, without their output. A check that was killed says nothing of the commit, so then
// nothing is stored.
func (b baseResults) share(ctx context.Context, runs []checkRun) error {
	lifetime := passLifetime
	var shared []checkRun
	for _, run := range runs {
		if run.Result.ExitCode == nil {
			return nil
		}
		if !run.Result.Passed {
			lifetime = failureLifetime
		}
		run.Result.Output = ""
		shared = append(shared, run)
	}
	key, err := b.key(ctx)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(shared)
	if err == nil {
		err = b.store.SaveBaseResults(ctx, b.repo, key, encoded, lifetime)
	}
	if err != nil {
		return fmt.Errorf("storing the base's results: %w", err)
	}
	return nil
}
