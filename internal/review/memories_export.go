package review

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	exportTitle = "Add remembered facts to AGENTS.md"
	exportBody  = "These facts come from Handoff's memory of this repository. In AGENTS.md, every agent and every " +
		"person can read them."
)

// Export starts a task whose branch adds facts to AGENTS.md: those with the IDs, or else all that are active. No agent
// runs. While such a task is open, asking again for the same facts returns it.
func (s *Memories) Export(ctx context.Context, by store.User, name string, ids []string) (task.Task, error) {
	if _, err := s.enabled(ctx, name); err != nil {
		return task.Task{}, err
	}
	if _, err := s.Repositories.FindEnabled(ctx, name); err != nil {
		return task.Task{}, err
	}
	remembered, err := s.List(ctx, name)
	if err != nil {
		return task.Task{}, err
	}
	facts, err := factsToExport(remembered.Facts, ids)
	if err != nil {
		return task.Task{}, err
	}
	subject := remembered.Repo.Name + "\n" + facts.AddTo("")
	return s.Review.startOnce(ctx, "export ", subject, func(id string) (task.Task, error) {
		return s.startExport(ctx, by, remembered.Repo, facts, id)
	})
}

// factsToExport returns the oldest first.
func factsToExport(all memory.List, ids []string) (facts memory.List, _ error) {
	for _, id := range ids {
		if m := all.Find(id); m == nil || m.State != memory.Active {
			return nil, refuse.Input("ids", "Only active facts can go into AGENTS.md, and %.60q is not one.", id)
		}
	}
	for _, m := range slices.Backward(all) {
		if m.State == memory.Active && (len(ids) == 0 || slices.Contains(ids, m.ID)) {
			facts = append(facts, m)
		}
	}
	if len(facts) == 0 {
		return nil, refuse.Input("", "There is no active fact to add to AGENTS.md.")
	}
	return facts, nil
}

func (s *Memories) startExport(
	ctx context.Context, by store.User, repo store.Repository, facts memory.List, id string,
) (task.Task, error) {
	b, err := s.Branches.Open(ctx, task.Task{Repo: repo.Name})
	if err != nil {
		return task.Task{}, err
	}
	draft, err := s.Review.pinDraft(ctx, by, b, delegate.NewTask(repo, exportTitle, exportTitle+".", ""), id)
	if err != nil {
		return draft, unreachable(err)
	}
	draft.ExportsMemory = true
	onBase, err := b.Mirror.Subjects(ctx, draft.BaseSHA)
	if err != nil {
		return draft, err
	}
	summary := draft.SubjectLike(nil, onBase, task.Chore, exportTitle) + "\n\n" + exportBody
	saved, err := b.Export(ctx, draft, facts, summary)
	if err != nil {
		return draft, err
	}
	if saved.Head == "" {
		return draft, refuse.Input("", "AGENTS.md already lists those facts.")
	}
	first := task.ExportSubmitted{Commit: saved.Head, Summary: summary}
	return s.Store.CreateWithFiles(ctx, draft, first, saved.Diff, saved.Checkpoints)
}
