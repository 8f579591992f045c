package web

import (
	"cmp"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// longestTrust bounds how long access goes unchecked while nothing is known to have changed it.
const longestTrust = 10 * time.Minute

// placeInLog is where a reconnecting client says that it was, or else the query's "after".
func placeInLog(c *gin.Context) (int64, error) {
	return wholeNumber("Last-Event-ID or after", cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("after")))
}

// outlet writes a feed to one client.
type outlet interface {
	tell(passage)
	// finish follows an edition's passages. Checked means that the visitor was looked up again.
	finish(e *edition, checked bool) error
}

// watcher hands one client each stored event of a task once, in order.
type watcher struct {
	*feed
	c     *gin.Context
	out   outlet
	after int64

	// The rest is from the last full check of access.
	repo    store.Repository
	access  store.AccessStamp
	checked time.Time
}

// watch answers with server-sent events until the client leaves, is signed out or loses access.
func (s *server) watch(c *gin.Context, t task.Task, forPage bool, out outlet) error {
	after, err := placeInLog(c)
	if err != nil {
		return err
	}
	leave, err := s.openStream(c)
	if err != nil {
		return err
	}
	defer leave()
	w := &watcher{
		feed:  s.joinFeed(feedKey{t.ID, forPage}),
		c:     c,
		out:   out,
		after: after,
		repo:  store.Repository{Name: t.Repo},
	}
	defer w.leave()

	// A fresh reading, so that the feed is not behind what the client already shows.
	seen := w.advance(news{stored: true})
	for e, ended := seen, c.Request.Context().Done(); ; seen, e = e, w.newest.Load() {
		if err := w.pass(seen, e); err != nil {
			return err
		}
		c.Writer.Flush()
		select {
		case <-ended:
			return nil
		case <-e.superseded:
		}
	}
}

// pass writes what is in one edition and was not in another.
func (w *watcher) pass(seen, e *edition) (err error) {
	if e.err != nil {
		return e.err
	}
	checked := false
	if e.pulse != seen.pulse {
		checked, err = w.checkAccess(e.pulse.access)
		if err != nil {
			return err
		}
		write(w.c, keepAlive)
	}
	for _, next := range e.passages[max(0, len(e.passages)-(e.count-seen.count)):] {
		if err := w.catchUp(next.after); err != nil {
			return err
		}
		if next.after == w.after {
			w.out.tell(next)
			w.after = next.upto
		}
	}
	if err := w.catchUp(e.upto); err != nil {
		return err
	}
	return w.out.finish(e, checked)
}

// catchUp reads for itself what the feed told before the client came, or no longer holds.
func (w *watcher) catchUp(upto int64) error {
	if w.after >= upto {
		return nil
	}
	ctx := w.c.Request.Context()
	own, err := w.narratorAfter(ctx, w.after)
	if err != nil {
		return err
	}
	for w.after < upto {
		count := min(upto-w.after, logPageSize)
		stored, err := w.store.Events(ctx, w.taskID, w.after, int(count))
		if err != nil {
			return err
		}
		text, err := own.narrate(ctx, stored, nil)
		if err != nil {
			return err
		}
		w.out.tell(passage{w.after, w.after + count, text})
		w.after += count
	}
	return nil
}

// checkAccess asks the database only if something there has changed. GitHub's word has its own cache.
func (w *watcher) checkAccess(access store.AccessStamp) (checked bool, err error) {
	ctx := w.c.Request.Context()
	v := visitorOf(w.c)
	if access == w.access && time.Since(w.checked) < longestTrust &&
		(v.IsAdmin || !w.repo.OnGitHub() || w.server.access.RoleOnGitHub(ctx, v.User, w.repo.Name) == v.role) {
		return false, nil
	}
	if err := w.reauthorize(w.c); err != nil {
		return false, err
	}
	w.access = access
	w.checked = time.Now()
	w.repo, err = w.settings.RepositoryOrNew(ctx, w.repo.Name)
	return true, err
}
