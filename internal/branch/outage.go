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

// authorOrLast returns who commits are made as. During an outage, that is whoever GitHub last named for the mirror.
func (b *Branch) authorOrLast(ctx context.Context) (git.Identity, error) {
	author, err := b.author(ctx)
	if err == nil {
		return author, b.Mirror.Remember(authorMemo, author)
	}
	if !fault.IsOutage(err) {
		return author, err
	}
	if b.Mirror.Recall(authorMemo, &author) {
		return author, nil
	}
	return b.appAuthor(ctx, err)
}

// appAuthor names the App's account without asking GitHub. It returns the outage if commits may be the machine user's.
func (b *Branch) appAuthor(ctx context.Context, outage error) (git.Identity, error) {
	client, err := b.settings.GitHubClient(ctx)
	if err != nil {
		return git.Identity{}, err
	}
	bot, isAlone := client.LoneBot()
	if !isAlone {
		return git.Identity{}, outage
	}
	return git.Identity{Name: bot.Login, Email: client.NoReplyEmail(bot)}, nil
}
