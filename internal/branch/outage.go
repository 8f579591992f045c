package branch

import (
	"context"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/git"
)

const authorMemo = "author"

// fetchOrLast is Fetch for work that can do with an older commit of the branch during an outage.
func (b *Branch) fetchOrLast(ctx context.Context, name string) (string, error) {
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return "", err
	}
	return b.Mirror.FetchOrLast(ctx, remote, name)
}

// authorOrLast returns who commits are made as. During an outage, that is the author of the mirror's last commit.
func (b *Branch) authorOrLast(ctx context.Context) (git.Identity, error) {
	author, err := b.author(ctx)
	if err == nil {
		return author, b.Mirror.Remember(authorMemo, author)
	}
	if fault.IsOutage(err) && b.Mirror.Recall(authorMemo, &author) {
		return author, nil
	}
	return author, err
}
