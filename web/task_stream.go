package web

import (
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
)

// pageOutlet keeps one open task page up to date. The last passage waits for the regions that changed with it,
// so that a reply and the end of its draft arrive as one.
type pageOutlet struct {
	*server
	c       *gin.Context
	upto    int64
	pending []string

	// The rest is what the page has.
	state          *sharedState
	regions        []string
	draft, banners string
	standing       *review.Standing
}

func (s *server) streamTask(c *gin.Context) error {
	t, err := s.store.Task(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	return s.watch(c, t, true, &pageOutlet{server: s, c: c, regions: make([]string, len(stateRegions))})
}

func (p *pageOutlet) tell(next passage) {
	p.flush()
	p.upto = next.upto
	if next.text != "" {
		p.pending = append(p.pending, next.text)
	}
}

func (p *pageOutlet) finish(e *edition, checked bool) error {
	if checked {
		p.standing = nil
	}
	if checked || p.state != e.scene.state {
		if err := p.showState(e.scene.state); err != nil {
			return err
		}
	}
	p.replace(&p.draft, e.scene.draft)
	if e.pulse != nil {
		p.replace(&p.banners, e.pulse.banners[visitorOf(p.c).IsAdmin])
	}
	p.upto = e.upto
	p.flush()
	return nil
}

func (p *pageOutlet) showState(state *sharedState) error {
	v := visitorOf(p.c)
	t := *state.task
	who := audience{isAdmin: v.IsAdmin, role: v.role}
	if v.Holds(t) {
		who.holder = v.User
	}
	// Until there is something to approve, a standing does not depend on the task.
	if p.state != nil && p.state.task != state.task && t.Reviewable() {
		p.standing = nil
	}
	if p.standing == nil && (t.Reviewable() || t.CanClosePullRequest()) {
		standing, err := p.review.StandingOf(p.c.Request.Context(), v.User, t)
		if err != nil {
			return err
		}
		p.standing = new(standing.Anonymous())
	}
	if p.standing != nil {
		who.standing = *p.standing
	}
	regions, err := p.regionsFor(state, who)
	mark := who.standIn().CSRF()
	own := v.CSRF()
	for i, html := range regions {
		if html != p.regions[i] {
			p.regions[i] = html
			p.pending = append(p.pending, strings.ReplaceAll(html, mark, own))
		}
	}
	p.state = state
	return err
}

func (p *pageOutlet) replace(shown *string, html string) {
	if html != *shown {
		*shown = html
		p.pending = append(p.pending, html)
	}
}

func (p *pageOutlet) flush() {
	sendQuoted(p.c, p.upto, p.pending...)
	p.pending = nil
}
