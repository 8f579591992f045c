package trigger

import (
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// These bound the text of a discussion and of a review that the model gets.
	maxDiscussionBytes = 48 << 10
	maxReviewBytes     = 128 << 10
	// hunkLines is how much of the diff goes with a comment. A hunk ends at the comment's line.
	hunkLines = 6
	separator = "\n\n---\n\n"
)

// clean removes secrets from Markdown, and what GitHub's page hides of it. It masks both before and after the removal,
// since removing text can split a secret or join the parts of one.
func (s *issueSync) clean(markdown string) string {
	return s.mask(untrusted.ForModel(s.mask(markdown)))
}

// cleanPlain is like clean, for a title, a path or code. There GitHub shows an HTML comment like any other text.
func (s *issueSync) cleanPlain(text string) string {
	return s.mask(untrusted.Visible(s.mask(text)))
}

// prompt joins the issue's description, the writers' discussion and the request into a task's prompt. It also reports
// whether someone without write access wrote the description.
func (s *issueSync) prompt(ctx context.Context, heading string, item timelineItem) (_ string, outsider bool, _ error) {
	trusted, err := s.isWriter(ctx, s.issue.Author)
	if err != nil {
		return "", false, err
	}
	discussion, err := s.discussion(ctx, item)
	if err != nil {
		return "", false, err
	}
	prompt := strings.TrimSpace(heading+"\n\n"+s.quote(github.IssueBody(s.ref.Number), s.issue.Body)) + discussion
	if item.kind != commented && item.kind != reviewed {
		return prompt, !trusted, nil
	}
	request, err := s.request(ctx, item)
	return prompt + separator + "Request by " + item.by.Login + ":\n\n" + request, !trusted, err
}

// discussion returns the writers' comments and reviews as one text. It leaves out the request, and later requests,
// which reach the agent as messages of their own.
func (s *issueSync) discussion(ctx context.Context, request timelineItem) (string, error) {
	var text strings.Builder
	for _, item := range s.timeline {
		wanted, err := s.belongsInDiscussion(ctx, item, request)
		if err != nil {
			return "", err
		}
		if !wanted {
			continue
		}
		said, err := s.request(ctx, item)
		if err != nil {
			return "", err
		}
		if said != "" {
			fmt.Fprintf(&text, "%sComment by %s:\n\n%s", separator, item.by.Login, said)
		}
	}
	return untrusted.Clip(text.String(), maxDiscussionBytes), nil
}

func (s *issueSync) belongsInDiscussion(ctx context.Context, item, request timelineItem) (bool, error) {
	if item.kind != commented && item.kind != reviewed || item.key == request.key {
		return false, nil
	}
	writer, err := s.isWriter(ctx, item.by)
	if err != nil || !writer {
		return false, err
	}
	if item.compare(request) <= 0 {
		return true, nil
	}
	isLaterRequest, err := s.callsAgent(ctx, item)
	return !isLaterRequest, err
}

// request returns the cleaned text of a comment or a review. A review's text includes its comments on the diff, each
// with its file and lines.
func (s *issueSync) request(ctx context.Context, item timelineItem) (string, error) {
	if item.kind != reviewed {
		return s.quote(github.CommentBody(item.id), item.body), nil
	}
	heading := fmt.Sprintf("A review of pull request #%d.", s.ref.Number)
	if item.requestsChanges {
		heading = fmt.Sprintf("A review of pull request #%d requests changes.", s.ref.Number)
	}
	text := strings.TrimSpace(heading + "\n\n" + s.quote(github.ReviewBody(s.ref.Number, item.id), item.body))
	var closing string
	for _, comment := range item.onDiff {
		earlier, err := s.threadBefore(ctx, comment)
		if err != nil {
			return "", err
		}
		// Each part is cleaned by itself, so that an unclosed HTML comment in one cannot hide the next.
		location := s.cleanPlain(untrusted.Line(comment.Path, 500)) + linesOf(comment)
		if th := s.threads.With(comment.ID); th != nil {
			location = fmt.Sprintf("Thread %d, on %s", th.Number, location)
			closing = separator + thread.ReplyRequest
		}
		said := s.quote(github.ReviewCommentBody(comment.ID), comment.Body)
		text += separator + location + ":\n\n" + s.hunkOf(comment) + earlier + said
	}
	return untrusted.Clip(text, maxReviewBytes) + closing, nil
}

// threadBefore returns what writers and the agent said earlier in the thread that a comment replies to.
func (s *issueSync) threadBefore(ctx context.Context, reply github.ReviewComment) (text string, _ error) {
	for _, c := range s.onDiff {
		inThread := reply.InReplyTo != 0 && (c.ID == reply.InReplyTo || c.InReplyTo == reply.InReplyTo)
		if !inThread || c.ID >= reply.ID {
			continue
		}
		writer, err := s.isWriter(ctx, c.Author)
		if err != nil {
			return "", err
		}
		if original, isCopy := s.writtenInHandoff(c); isCopy {
			text += original.AsEarlier()
		} else if writer {
			body := s.quote(github.ReviewCommentBody(c.ID), c.Body)
			text += thread.Comment{Source: thread.GitHub, Author: c.Author.Login, Body: body}.AsEarlier()
		}
	}
	return text, nil
}

func linesOf(c github.ReviewComment) string {
	switch {
	case c.Line == 0:
		return ""
	case c.StartLine != 0 && c.StartLine != c.Line:
		return fmt.Sprintf(", lines %d to %d", c.StartLine, c.Line)
	}
	return fmt.Sprintf(", line %d", c.Line)
}

// hunkOf returns the last lines of the diff above a comment, as a code block.
func (s *issueSync) hunkOf(c github.ReviewComment) string {
	if c.Line == 0 || c.DiffHunk == "" {
		return ""
	}
	// Secrets are masked before the hunk is cut, since a cut could leave part of one unrecognized.
	lines := strings.Split(strings.TrimRight(s.cleanPlain(c.DiffHunk), "\n"), "\n")
	tail := strings.Join(lines[max(0, len(lines)-hunkLines):], "\n")
	return untrusted.Fence(untrusted.Clip(tail, 2000)) + "\n\n"
}
