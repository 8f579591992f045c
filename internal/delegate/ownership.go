package delegate

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Claim makes the person a task's owner. If several ask at once, one succeeds, and the others are told who did.
func (s *Tasks) Claim(ctx context.Context, by store.User, id string) (task.Task, error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	t, err := s.Apply(ctx, id, "be claimed", task.Claimed{By: person})
	switch {
	case !errors.Is(err, task.ErrStale) || t.Phase.Over():
		return t, err
	case t.Claimant.Is(person):
		return t, nil
	}
	return t, heldBy(t.Claimant)
}

// Release gives up the person's own claim.
func (s *Tasks) Release(ctx context.Context, by store.User, id string) (task.Task, error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return task.Task{}, err
	}
	t, err := s.Apply(ctx, id, "be released", task.Released{By: person})
	switch {
	case !errors.Is(err, task.ErrStale) || t.Phase.Over():
		return t, err
	case !t.Claimed():
		return t, nil
	}
	return t, heldBy(t.Claimant)
}

func heldBy(claimant task.Person) error {
	return refuse.Conflict("This task is taken: %s has claimed it. To take it over, reassign it.", claimant.Name)
}

// Reassign hands a task to one of its Assignees, named by their CreatorID.
func (s *Tasks) Reassign(ctx context.Context, id string, assigneeID int64) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	found, err := s.writers(ctx, t.Repo, func(p task.Person) bool { return p.CreatorID() == assigneeID })
	if err != nil {
		return t, err
	}
	if len(found) == 0 {
		return t, refuse.Input("assignee_id", "Choose someone who has signed in here, and has write access to %s.",
			t.Repo)
	}
	return s.Apply(ctx, id, "be reassigned", task.Reassigned{To: found[0]})
}

// Assignees returns the people who can be given a task of the repository, oldest account first.
func (s *Tasks) Assignees(ctx context.Context, repo string) ([]task.Person, error) {
	return s.writers(ctx, repo, func(task.Person) bool { return true })
}

// CommonAssignees returns the people who can be given every one of the tasks that the person may change.
func (s *Tasks) CommonAssignees(ctx context.Context, by store.User, ids []string) ([]task.Person, error) {
	var repos []string
	outcomes, err := s.Bulk(ctx, by, func(ctx context.Context, _ store.User, id string) (task.Task, error) {
		t, err := s.Store.Task(ctx, id)
		if err == nil && !slices.Contains(repos, t.Repo) {
			repos = append(repos, t.Repo)
		}
		return t, err
	}, ids)
	if err != nil {
		return nil, err
	}
	if len(repos) == 0 {
		return nil, outcomes[0].Err
	}
	common, err := s.Assignees(ctx, repos[0])
	for _, repo := range repos[1:] {
		if err != nil {
			break
		}
		common, err = s.writers(ctx, repo, func(p task.Person) bool { return slices.Contains(common, p) })
	}
	return common, err
}

// writers returns the people with write access to a repository, among those that wanted selects.
func (s *Tasks) writers(ctx context.Context, repo string, wanted func(task.Person) bool) ([]task.Person, error) {
	users, err := s.Store.Users(ctx)
	if err != nil {
		return nil, err
	}
	people := make([]task.Person, len(users))
	var lookups errgroup.Group
	lookups.SetLimit(access.ParallelLookups)
	for i, user := range users {
		lookups.Go(func() error {
			person, err := s.Access.PersonOf(ctx, user)
			if err != nil || !wanted(person) {
				return err
			}
			_, err = s.Access.Check(ctx, user, access.InRepository(repo, store.Writer))
			if access.IsRefusal(err) {
				return nil
			}
			if err != nil {
				return err
			}
			people[i] = person
			return nil
		})
	}
	err = lookups.Wait()
	return slices.DeleteFunc(people, func(p task.Person) bool { return p.ID == 0 }), err
}
