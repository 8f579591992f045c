package web

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// allowRoute follows a task's address. It changes the repository's settings, so it is for its admins.
const allowRoute = "/allow-and-resume"

type ruleToAllow struct {
	Rule string `json:"rule" doc:"The rule of one of evidence.flags"`
}

func (s *server) allowAndResume(c *gin.Context) error {
	return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return s.tasks.AllowAndResume(ctx, by, id, c.PostForm("rule"))
	})(c)
}

func blockNote(p event.FirewallBlocked) *note {
	return &note{"warning", fmt.Sprintf("The firewall blocked %s: %s.", p.Address, p.Reason)}
}

func hostsNote(p event.HostsReached) *note {
	hosts := slices.Sorted(maps.Keys(p.Requests))
	if p.Others > 0 {
		hosts = append(hosts, "and other hosts with "+task.Count(p.Others, "request"))
	}
	return &note{"", p.Source + " reached " + strings.Join(hosts, ", ") + "."}
}
