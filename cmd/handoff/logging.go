package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/task"
)

type logConfig struct {
	json  bool
	level slog.Level
}

func (e *variables) logging() (c logConfig) {
	format := strings.ToLower(cmp.Or(e.text("HANDOFF_LOG_FORMAT"), "text"))
	e.require(format == "text" || format == "json", "HANDOFF_LOG_FORMAT", `"text" or "json"`)
	e.require(c.level.UnmarshalText([]byte(cmp.Or(e.text("HANDOFF_LOG_LEVEL"), "info"))) == nil, "HANDOFF_LOG_LEVEL",
		`"info", "warn" or "error"`)
	c.json = format == "json"
	return c
}

// start sets up the process's log, on standard error.
func (c logConfig) start() {
	if c.json {
		slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.level})))
	} else {
		slog.SetLogLoggerLevel(c.level)
	}
	redis.SetLogger(redisLog{})
}

// redisLog sends go-redis's messages to slog. Its default logger writes to standard error in another format.
type redisLog struct{}

func (redisLog) Printf(_ context.Context, format string, args ...any) {
	slog.Warn(fmt.Sprintf(format, args...))
}

// logMove logs and counts a task's change of phase. It omits the title and the reason, which are users' and agents'
// text.
func logMove(from task.Phase, t task.Task) {
	metrics.TaskMoved(string(t.Phase))
	if from == "" {
		slog.Info("task created", "task", t.ID, "repo", t.Repo, "phase", t.Phase)
		return
	}
	slog.Info("task moved", "task", t.ID, "repo", t.Repo, "from", from, "phase", t.Phase)
}
