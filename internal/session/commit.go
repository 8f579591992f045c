package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

// commit ends an attempt with a commit of the agent's files.
//
// The publisher or a person can hold or approve the previous commit at any time, and that decides the parent of this
// one. So the task is read again first, and the commit is made again if the answer changes before it is stored.
func (s *session) commit(ctx context.Context, outcome agent.Outcome) error {
	for {
		if err := s.reload(ctx); err != nil {
			return err
		}
		if err := s.withholdLeakedHead(ctx); err != nil {
			return err
		}
		if err := s.tryCommit(ctx, outcome); !errors.Is(err, task.ErrParentChanged) {
			return err
		}
	}
}

func (s *session) tryCommit(ctx context.Context, outcome agent.Outcome) error {
	marked, err := s.branch.Unresolved(ctx, s.task)
	if err != nil {
		return fmt.Errorf("looking for conflict markers: %w", err)
	}
	if len(marked) > 0 {
		return s.save(ctx, store.Progress{Fact: task.ConflictsLeft{Files: marked}})
	}
	summary, pictures, err := s.citedPictures(ctx, s.mask(outcome.Answer))
	if err != nil {
		return fmt.Errorf("storing the summary's pictures: %w", err)
	}
	message, isReady, err := s.getReady(ctx, s.branch.Message(s.task, summary))
	if err != nil || !isReady {
		return err
	}
	commit, checkpoint, err := s.commitFiles(ctx, message, outcome)
	if err != nil {
		return fmt.Errorf("committing the work: %w", err)
	}
	finished := task.AgentFinished{
		Commit:    commit,
		Summary:   summary,
		Pictures:  pictures,
		Blocked:   s.mask(outcome.Blocked),
		SkipsHead: s.task.Withheld(),
	}
	return s.save(ctx, store.Progress{Checkpoint: checkpoint, Fact: finished})
}

// commitFiles makes no commit of unchanged files, unless the branch would otherwise end in an interrupted attempt's
// commit, whose subject calls the finished work unfinished.
func (s *session) commitFiles(
	ctx context.Context, message string, outcome agent.Outcome,
) (head string, _ *store.Checkpoint, _ error) {
	head, checkpoint, err := s.branch.CommitWithMessage(ctx, s.task, message)
	if err != nil || checkpoint != nil || head != s.task.HeadSHA || outcome.Blocked != "" {
		return head, checkpoint, err
	}
	finished, err := s.lastFinishedCommit(ctx)
	if err != nil || finished == s.task.Parent() {
		return head, nil, err
	}
	return s.branch.CommitAgain(ctx, s.task, message)
}

// getReady sends the agent back if anything about its work needs another look. Otherwise it returns the commit's
// message as the repository's git hooks left it.
func (s *session) getReady(ctx context.Context, message string) (_ string, isReady bool, _ error) {
	tree, err := s.branch.Tree(ctx, s.task)
	if err != nil {
		return "", false, err
	}
	review, err := s.reviewRepository(ctx, tree)
	if err != nil {
		return "", false, fmt.Errorf("looking at the agent's repository: %w", err)
	}
	concerns, err := s.concerns(ctx, tree, review)
	if err != nil {
		return "", false, fmt.Errorf("looking over the work: %w", err)
	}
	leaks, err := s.leakConcerns(ctx, tree, message)
	if err != nil {
		return "", false, err
	}
	concerns = append(concerns, leaks...)
	if !s.task.MustRaise(concerns) {
		var fromHooks []task.Concern
		message, fromHooks, err = s.hookConcerns(ctx, tree, message, leaks)
		if err != nil {
			return "", false, err
		}
		concerns = append(concerns, fromHooks...)
	}
	if s.task.MustRaise(concerns) {
		return "", false, s.save(ctx, store.Progress{Fact: task.ConcernsRaised{Concerns: concerns}})
	}
	abandoned, err := s.abandonedMerge(ctx, tree)
	if err != nil {
		return "", false, fmt.Errorf("comparing the work with its base: %w", err)
	}
	concerns = append(concerns, abandoned...)
	if len(concerns) > 0 || len(s.task.Told) > 0 || s.task.Unsettled || s.task.Rejection != "" {
		err = s.save(ctx, store.Progress{Fact: task.ConcernsLeft{Concerns: concerns}})
	}
	return message, true, err
}

// hookConcerns runs the repository's git hooks, and returns the message as they left it. The concerns are their
// refusal, or the credentials that they added to the known ones.
func (s *session) hookConcerns(
	ctx context.Context, tree, message string, known []task.Concern,
) (hooked string, added []task.Concern, _ error) {
	hooked, refusal, err := s.runCommitHooks(ctx, tree, message)
	if err != nil {
		return "", nil, err
	}
	if refusal != nil {
		return "", []task.Concern{*refusal}, nil
	}
	after, err := s.branch.Tree(ctx, s.task)
	if err != nil || after == tree && hooked == message {
		return hooked, nil, err
	}
	leaks, err := s.leakConcerns(ctx, after, hooked)
	for _, leak := range leaks {
		if !slices.ContainsFunc(known, func(c task.Concern) bool { return c.Key == leak.Key }) {
			leak.Problem += " One of the repository's git hooks put it there."
			added = append(added, leak)
		}
	}
	return hooked, added, err
}

// reviewRepository also records a merge of the base that could not be checked when its turn ended.
func (s *session) reviewRepository(ctx context.Context, tree string) (workspace.Review, error) {
	if s.workspace == nil {
		return workspace.Review{}, nil
	}
	review, err := s.workspace.Clone.Review(ctx)
	if err != nil {
		return review, err
	}
	followed, err := s.ownMerge(ctx, s.task, review.Position, tree)
	if err != nil || followed == nil {
		return review, err
	}
	progress := store.Progress{Fact: *followed}
	if err := s.addDiff(ctx, &progress, followed.Commit, tree); err != nil {
		return review, err
	}
	return review, s.save(ctx, progress)
}
