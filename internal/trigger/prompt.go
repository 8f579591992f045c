package trigger

import (
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// Bounds on the discussion and on a review, as they go to the model.
	maxDiscussionBytes = 48 << 10
	maxReviewBytes     = 128 << 10
	// hunkLines is how much of the diff goes with a comment. A hunk ends at the comment's line.
	hunkLines = 6
	rule      = "\n\n---\n\n"
)

// prompt returns the description, the writers' discussion and the request, and whether someone without
// write access wrote the description.
func (l *look) prompt(ctx context.Context, heading string, h happening) (_ string, outsider bool, _ error) {
	trusted, err := l.isWriter(ctx, l.issue.Author)
	if err != nil {
		return "", false, err
	}
	discussion, err := l.discussion(ctx, h)
	if err != nil {
		return "", false, err
	}
	prompt := strings.TrimSpace(heading+"\n\n"+l.clean(l.issue.Body)) + discussion
	if h.kind != commented && h.kind != reviewed {
		return prompt, !trusted, nil
	}
	request, err := l.request(ctx, h)
	return prompt + rule + "Request by " + h.by.Login + ":\n\n" + request, !trusted, err
}

// discussion leaves out the request, and later ones, which arrive as messages of their own.
func (l *look) discussion(ctx context.Context, request happening) (string, error) {
	var text strings.Builder
	for _, h := range l.timeline {
		if h.kind != commented && h.kind != reviewed || h.key == request.key {
			continue
		}
		wanted, err := l.isWriter(ctx, h.by)
		if err == nil && wanted && h.compare(request) > 0 {
			var called bool
			called, err = l.callsAgent(ctx, h)
			wanted = !called
		}
		var said string
		if err == nil && wanted {
			said, err = l.request(ctx, h)
		}
		if err != nil {
			return "", err
		}
		if said != "" {
			fmt.Fprintf(&text, "%sComment by %s:\n\n%s", rule, h.by.Login, said)
		}
	}
	return untrusted.Clip(text.String(), maxDiscussionBytes), nil
}

// request returns what a writer said. A review is one text, with its files and lines.
func (l *look) request(ctx context.Context, h happening) (string, error) {
	if h.kind != reviewed {
		return l.clean(h.body), nil
	}
	heading := fmt.Sprintf("A review of pull request #%d.", l.Number)
	if h.requestsChanges {
		heading = fmt.Sprintf("A review of pull request #%d requests changes.", l.Number)
	}
	text := strings.TrimSpace(heading + "\n\n" + l.clean(h.body))
	for _, comment := range h.onDiff {
		earlier, err := l.threadBefore(ctx, comment)
		if err != nil {
			return "", err
		}
		// Cleaned apart from the comment, so that neither can hide the other.
		text += rule + l.clean(untrusted.Line(comment.Path, 500)) + linesOf(
			comment,
		) + ":\n\n" + l.hunkOf(comment) + earlier + l.clean(
			comment.Body,
		)
	}
	return untrusted.Clip(text, maxReviewBytes), nil
}

// threadBefore returns what writers said earlier in the thread that a comment replies to.
func (l *look) threadBefore(ctx context.Context, reply github.ReviewComment) (text string, _ error) {
	for _, c := range l.onDiff {
		if reply.InReplyTo == 0 || c.ID >= reply.ID || c.ID != reply.InReplyTo && c.InReplyTo != reply.InReplyTo {
			continue
		}
		if writer, err := l.isWriter(ctx, c.Author); err != nil {
			return "", err
		} else if writer {
			text += "Earlier, " + c.Author.Login + " wrote:\n> " + strings.ReplaceAll(l.clean(c.Body), "\n",
				"\n> ") + "\n\n"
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

func (l *look) hunkOf(c github.ReviewComment) string {
	if c.Line == 0 || c.DiffHunk == "" {
		return ""
	}
	// Masked before it is cut, which could leave part of a secret.
	lines := strings.Split(l.clean(untrusted.Fence(c.DiffHunk)), "\n")
	lines = lines[min(1, len(lines)-1):max(1, len(lines)-1)]
	return untrusted.Fence(untrusted.Clip(strings.Join(lines[max(0, len(lines)-hunkLines):], "\n"), 2000)) + "\n\n"
}
