package githubtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (c *call) commentJSON(comment Comment) object {
	return identified(comment.ID, object{
		"body": comment.Body, "user": c.server.userJSON(comment.Author), "author_association": "COLLABORATOR",
		"created_at": comment.Created, "updated_at": comment.Updated,
		"url":       c.repo.apiURL("/issues/comments/%d", comment.ID),
		"issue_url": c.repo.apiURL("/issues/%d", c.issue.number),
		"html_url":  fmt.Sprintf("%s#issuecomment-%d", c.issue.pageURL(), comment.ID),
	})
}

// announceComment sends the comment's webhook and returns its JSON.
func (c *call) announceComment(action string, comment Comment) object {
	c.issue.updated = c.server.now()
	rendered := c.commentJSON(comment)
	c.repo.emit(c.user, "issue_comment",
		object{"action": action, "issue": c.issue.json(), "comment": rendered})
	return rendered
}

func (c *call) checkComment() (failure reply, failed bool) {
	if strings.TrimSpace(text(c.input.Body)) == "" {
		return badField("IssueComment", "body", "missing_field"), true
	}
	return c.checkInput("IssueComment")
}

func listComments(c *call) reply { return ok(each(pageOf(c, c.issue.comments), c.commentJSON)) }

func getComment(c *call) reply {
	return c.atComment(func(at int) reply { return ok(c.commentJSON(c.issue.comments[at])) })
}

func createComment(c *call) reply {
	if failure, failed := c.checkComment(); failed {
		return failure
	}
	comment := Comment{
		ID:      c.server.nextID(),
		Author:  c.user.Login,
		Body:    *c.input.Body,
		Created: c.server.now(),
		Updated: c.server.now(),
	}
	c.issue.comments = append(c.issue.comments, comment)
	return created(c.announceComment("created", comment))
}

// atComment finds the comment that the path names, sets c.issue to its issue, and calls answer with its index.
func (c *call) atComment(answer func(at int) reply) reply {
	isNamed := func(comment Comment) bool { return c.pathHasID("comment_id", comment.ID) }
	for _, i := range c.repo.issues {
		if at := slices.IndexFunc(i.comments, isNamed); at >= 0 {
			c.issue = i
			return answer(at)
		}
	}
	return notFound
}

// changeComment lets a comment's author or a writer change it.
func (c *call) changeComment(change func(at int) reply) reply {
	return c.atComment(func(at int) reply {
		if c.issue.comments[at].Author != c.user.Login && !c.may(Write) {
			return forbidden
		}
		return change(at)
	})
}

func editComment(c *call) reply {
	if failure, failed := c.checkComment(); failed {
		return failure
	}
	return c.changeComment(func(at int) reply {
		comment := &c.issue.comments[at]
		comment.Body = *c.input.Body
		comment.Updated = c.server.now()
		return ok(c.announceComment("edited", *comment))
	})
}

func deleteComment(c *call) reply {
	return c.changeComment(func(at int) reply {
		c.announceComment("deleted", c.issue.comments[at])
		c.issue.comments = slices.Delete(c.issue.comments, at, at+1)
		return reply{status: http.StatusNoContent}
	})
}

func (c *call) reactionJSON(r Reaction) object {
	return identified(r.ID, object{"content": r.Content, "user": c.server.userJSON(r.Author), "created_at": r.Created})
}

func listReactions(c *call) reply { return ok(each(pageOf(c, c.issue.reactions), c.reactionJSON)) }

func createReaction(c *call) reply { return c.react(&c.issue.reactions) }

func reactToComment(c *call) reply {
	return c.atComment(func(at int) reply { return c.react(&c.issue.comments[at].Reactions) })
}

func (c *call) react(reactions *[]Reaction) reply {
	if !slices.Contains(strings.Fields("+1 -1 laugh confused heart hooray rocket eyes"), c.input.Content) {
		return badField("Reaction", "content", "invalid")
	}
	for _, r := range *reactions {
		if r.Author == c.user.Login && r.Content == c.input.Content {
			return ok(c.reactionJSON(r))
		}
	}
	r := Reaction{ID: c.server.nextID(), Author: c.user.Login, Content: c.input.Content, Created: c.server.now()}
	*reactions = append(*reactions, r)
	return created(c.reactionJSON(r))
}
