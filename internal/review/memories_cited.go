package review

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

const (
	// checkFetchTimeout keeps a slow remote from holding up a list, which can do without a new check.
	checkFetchTimeout = 3 * time.Second
	citeFetchTimeout  = 10 * time.Minute
)

// citedLines reads a repository's branches for one request. It fetches each at most once, and only if a citation needs
// it.
type citedLines struct {
	branches *branch.Opener
	repo     store.Repository
	tips     map[string]branchTip
}

// branchTip is the newest commit of a branch, or why that is not known.
type branchTip struct {
	checker *memory.Checker
	files   *git.Tree
	err     error
}

func newCitedLines(branches *branch.Opener, repo store.Repository) citedLines {
	return citedLines{branches, repo, map[string]branchTip{}}
}

func (l citedLines) tip(ctx context.Context, name string, timeout time.Duration) branchTip {
	if tip, isKnown := l.tips[name]; isKnown {
		return tip
	}
	fetching, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var commit string
	b, err := l.branches.Open(ctx, task.Task{Repo: l.repo.Name})
	if err == nil {
		commit, err = b.Fetch(fetching, name)
	}
	tip := branchTip{err: err}
	if err == nil {
		tip.checker, tip.files = b.Checker(ctx, commit)
	}
	l.tips[name] = tip
	return tip
}

// check returns a fact as the default branch shows it, or else the branch that it was learned on. If they cannot be
// read, it returns the fact unchanged and false.
func (l citedLines) check(ctx context.Context, m memory.Memory) (_ memory.Memory, isChecked bool) {
	if m.State == memory.Proposed || len(m.Citations) == 0 {
		return m, true
	}
	checked, err := l.checkOn(ctx, l.repo.DefaultBranch, m)
	if err == nil && checked.State == memory.Active {
		checked.Branch = ""
	} else if err == nil && m.IsFromOtherBranch(l.repo.DefaultBranch) {
		onOwn, ownErr := l.checkOn(ctx, m.Branch, m)
		if !errors.Is(ownErr, git.ErrNoBranch) {
			checked = onOwn
			err = ownErr
		}
	}
	if err != nil {
		return m, false
	}
	return checked, true
}

func (l citedLines) checkOn(ctx context.Context, name string, m memory.Memory) (memory.Memory, error) {
	tip := l.tip(ctx, name, checkFetchTimeout)
	if tip.err != nil {
		return m, tip.err
	}
	return tip.checker.Check(m), tip.files.Err()
}

// cite returns a fact's new citations. Those that it has already are kept, since a proposal's may be of lines that only
// its task has.
func (l citedLines) cite(
	ctx context.Context, m memory.Memory, places []string, mask func(string) string,
) ([]memory.Citation, error) {
	var tip branchTip
	read := func(name string) ([]byte, error) {
		if m.IsFromOtherBranch(l.repo.DefaultBranch) {
			tip = l.tip(ctx, m.Branch, citeFetchTimeout)
		}
		if tip.files == nil {
			tip = l.tip(ctx, l.repo.DefaultBranch, citeFetchTimeout)
		}
		if tip.err != nil {
			return nil, tip.err
		}
		return fs.ReadFile(tip.files, name)
	}
	citations, err := memory.Citer{Read: read, Mask: mask, Known: m.Citations}.Cite(places)
	if tip.err != nil {
		return nil, refuse.Because("", tip.err)
	}
	for i, citation := range citations {
		if citation.Commit == "" && tip.checker != nil {
			citations[i].Commit = tip.checker.Commit
		}
	}
	return citations, err
}
