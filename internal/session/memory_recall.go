package session

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/memory"
)

// recaller chooses the facts from the repository's memory that a model is given, and records the choice.
type recaller struct{ session *session }

func (s *session) hasMemory(ctx context.Context) (bool, error) {
	stack, err := s.runner.Settings.Policy(ctx, s.branch.Repo)
	return stack.Memory().Allowed && !s.task.InEval(), err
}

// forAgent returns the quoted facts for the agent's system prompt. They are chosen once, so that a resume keeps the
// prompt cache. Afterwards they change only if one is edited, deleted or no longer holds, or memory is switched off.
func (r recaller) forAgent(ctx context.Context, isOn bool) (string, error) {
	s := r.session
	var all memory.List
	given, err := r.lastGiven(ctx, event.ForAgent)
	if err == nil && isOn {
		all, err = s.runner.Store.Memories(ctx, s.task.Repo)
	}
	if err != nil {
		return "", err
	}
	facts := r.stillHolding(ctx, given, all)
	if len(given) == 0 && len(all) > 0 {
		turns, err := s.runner.Store.MainEvents(ctx, s.task.ID, event.TurnStart{}.EventType())
		if err == nil && len(turns) == 0 {
			facts, err = r.choose(ctx, all, s.task.Title+"\n"+s.task.Prompt)
		}
		if err != nil {
			return "", err
		}
	}
	return r.give(ctx, event.ForAgent, given, facts)
}

// forReviewer returns the quoted facts for a second opinion on a change to some files.
func (r recaller) forReviewer(ctx context.Context, paths []string) (string, error) {
	s := r.session
	if isOn, err := s.hasMemory(ctx); err != nil || !isOn {
		return "", err
	}
	all, err := s.runner.Store.Memories(ctx, s.task.Repo)
	if err != nil || len(all) == 0 {
		return "", err
	}
	if err := s.openEnvironment(ctx); err != nil { // It loads the instructions.
		return "", err
	}
	facts, err := r.choose(ctx, all, s.task.Prompt+"\n"+strings.Join(paths, "\n"))
	if err != nil {
		return "", err
	}
	given, err := r.lastGiven(ctx, event.ForSecondOpinion)
	if err != nil {
		return "", err
	}
	return r.give(ctx, event.ForSecondOpinion, given, facts)
}

// choose returns the most relevant facts whose cited lines the task's base has.
func (r recaller) choose(ctx context.Context, all memory.List, about string) (facts []event.Memory, _ error) {
	s := r.session
	request := memory.Request{Text: about}
	for _, instruction := range s.rules.Instructions {
		request.Instructions += instruction.Text + "\n"
	}
	checker, files := s.branch.Checker(ctx, s.task.Target())
	chosen, checks := all.Recall(request, checker)
	if err := files.Err(); err != nil {
		return nil, err
	}
	for _, m := range chosen {
		facts = append(facts, recalled(m))
	}
	// Another branch, or an older commit, says nothing about the state that everyone sees.
	defaultBranch := s.branch.Repo.DefaultBranch
	if checker.Commit != s.branch.Mirror.LastFetched(ctx, defaultBranch) {
		return facts, nil
	}
	checks = slices.DeleteFunc(checks, func(c memory.Checked) bool {
		return c.After.State == memory.Stale && c.Before.IsFromOtherBranch(defaultBranch)
	})
	return facts, s.runner.Store.RecordChecks(ctx, s.task.Repo, checks)
}

func recalled(m memory.Memory) event.Memory {
	return event.Memory{ID: m.ID, Fact: m.Fact, Citations: m.Places()}
}

// stillHolding returns the facts that have not been deleted or gone stale in the task's base, in their newest words.
func (r recaller) stillHolding(ctx context.Context, given []event.Memory, all memory.List) (kept []event.Memory) {
	checker, _ := r.session.branch.Checker(ctx, r.session.task.Target()) // What cannot be read counts as stale.
	for _, fact := range given {
		switch now := all.Find(fact.ID); {
		case now == nil, now.State == memory.Stale && checker.Check(*now).State == memory.Stale:
		case now.Fact == fact.Fact:
			kept = append(kept, fact)
		default:
			kept = append(kept, recalled(*now))
		}
	}
	return kept
}

func (r recaller) lastGiven(ctx context.Context, reader string) (given []event.Memory, _ error) {
	log, err := r.session.runner.Store.MainEvents(ctx, r.session.task.ID, event.MemoriesRecalled{}.EventType())
	for _, e := range log {
		if recall, _ := event.As[event.MemoriesRecalled](e); recall.For == reader {
			given = recall.Memories
		}
	}
	return given, err
}

// give counts the facts as used, logs them unless they are those given before, and returns them quoted.
func (r recaller) give(ctx context.Context, reader string, before, facts []event.Memory) (string, error) {
	if len(before)+len(facts) == 0 {
		return "", nil
	}
	recall := event.MemoriesRecalled{For: reader, Memories: []event.Memory{}}
	var ids, lines []string
	for _, fact := range facts {
		fact.Fact = r.session.mask(fact.Fact) // A value can be stored as a secret after a fact has named it.
		recall.Memories = append(recall.Memories, fact)
		ids = append(ids, fact.ID)
		lines = append(lines, memory.Line(fact.Fact, fact.Citations))
	}
	var events []event.Event
	if !reflect.DeepEqual(recall.Memories, before) {
		events = append(events, event.New(recall))
	}
	return memory.Quote(lines), r.session.lease.RecordRecall(ctx, ids, events...)
}
