package delegate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Claim makes a task the person's. Of several who ask at once, one gets it, and the others learn who.
func (s *Service) Claim(ctx context.Context, by store.User, id string) (task.Task, error) {
	person, err := s.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	t, err := s.apply(ctx, id, "be claimed", task.Claimed{By: person})
	switch {
	case !errors.Is(err, task.ErrStale) || t.Phase.Over():
		return t, err
	case t.Claimant.Is(person):
		return t, nil
	}
	return t, heldBy(t.Claimant)
}

// Release gives up the person's own claim.
func (s *Service) Release(ctx context.Context, by store.User, id string) (task.Task, error) {
	person, err := s.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	t, err := s.apply(ctx, id, "be released", task.Released{By: person})
	switch {
	case !errors.Is(err, task.ErrStale) || t.Phase.Over():
		return t, err
	case !t.Claimed():
		return t, nil
	}
	return t, heldBy(t.Claimant)
}

func (s *Service) releaseClaimsOf(ctx context.Context, user store.User) error {
	person, err := s.PersonOf(ctx, user)
	if err != nil {
		return err
	}
	owned, err := s.Store.Tasks(ctx, store.TaskFilter{Owner: person, Phases: task.OpenPhases})
	for _, t := range owned {
		if _, failure := s.Store.Apply(ctx, t.ID, task.Released{By: person}); !errors.Is(failure, task.ErrStale) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func heldBy(claimant task.Person) error {
	return fmt.Errorf("%w: %s has claimed it. To take it over, reassign it", task.ErrStale, claimant.Name)
}

// Reassign hands a task to one of its Assignees, named by their CreatorID.
func (s *Service) Reassign(ctx context.Context, id string, assigneeID int64) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	found, err := s.writers(ctx, t.Repo, func(p task.Person) bool { return p.CreatorID() == assigneeID })
	if err != nil {
		return t, err
	}
	if len(found) == 0 {
		return t, refuse("assignee_id", "Choose someone who has signed in here, and has write access to %s.", t.Repo)
	}
	return s.apply(ctx, id, "be reassigned", task.Reassigned{To: found[0]})
}

// Assignees returns the people who can be given a task of the repository, oldest account first.
func (s *Service) Assignees(ctx context.Context, repo string) ([]task.Person, error) {
	return s.writers(ctx, repo, func(task.Person) bool { return true })
}

func (s *Service) writers(ctx context.Context, repo string, wanted func(task.Person) bool) ([]task.Person, error) {
	users, err := s.Store.Users(ctx)
	if err != nil {
		return nil, err
	}
	people := make([]task.Person, len(users))
	var lookups errgroup.Group
	lookups.SetLimit(parallelLookups)
	for i, user := range users {
		lookups.Go(func() error {
			person, err := s.PersonOf(ctx, user)
			if err != nil || !wanted(person) {
				return err
			}
			role, err := s.Role(ctx, user, repo)
			if role >= store.Writer {
				people[i] = person
			}
			return err
		})
	}
	err = lookups.Wait()
	return slices.DeleteFunc(people, func(p task.Person) bool { return p.ID == 0 }), err
}
