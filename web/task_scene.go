package web

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// stateRegions are the templates of a task's page that follow from the task alone.
var stateRegions = []string{
	"task-head",
	"review",
	"question",
	"plan",
	"push-approval",
	"report",
	"summary",
	"flags",
	"checks",
	"inbox",
	"send",
}

// scene is what a task's page shows besides the log. Its text is quoted.
type scene struct {
	state *sharedState
	draft string
}

// audience is all that a task's page may know of who looks at it. People who agree in it share one rendering.
type audience struct {
	isAdmin bool
	role    store.Role
	// holder is set only for whoever has claimed the task.
	holder   store.User
	standing review.Standing
}

// standInSession is nobody's. Its CSRF token marks where each watcher's own goes, and never leaves the process.
var standInSession = sync.OnceValue(rand.Text)

// standIn is a visitor who has nothing personal that could reach another.
func (a audience) standIn() visitor {
	v := visitor{User: a.holder, session: standInSession(), role: a.role}
	v.IsAdmin = a.isAdmin
	if v.ID == 0 {
		v.ID = -1 << 62 // Signed in, and neither a user's ID nor the negative of one on GitHub.
	}
	return v
}

// sharedState is a task as it was read once, with its regions for each audience that has asked.
type sharedState struct {
	// task is the same pointer for as long as it is unchanged.
	task *task.Task
	// read says how old the times in words are.
	read time.Time

	mu      sync.Mutex
	regions map[audience][]string
}

func (s *server) regionsFor(shared *sharedState, who audience) ([]string, error) {
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if regions := shared.regions[who]; regions != nil {
		return regions, nil
	}
	v := who.standIn()
	state := s.stateFor(v, *shared.task, func() (reviewBox, error) {
		return reviewBox{Task: *shared.task, Standing: who.standing, Visitor: v}, nil
	})
	regions := make([]string, len(stateRegions))
	for i, name := range stateRegions {
		html, err := s.render(name, state)
		if err != nil {
			return nil, err
		}
		regions[i] = plainjson.Escape(html)
	}
	shared.regions[who] = regions
	return regions, nil
}
