package api

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/rewind"
	"github.com/handoff/handoff/web/internal/httpx"
)

// RewindOptions are common to a rewind and to undoing one.
type RewindOptions struct {
	DryRun bool   `json:"dry_run,omitempty" doc:"Answer with what would happen, and change nothing"`
	Head   string `json:"head,omitempty" doc:"The head of a dry run's answer. Any change since gives 409"`
}

// turnNumber is a number, or the same digits in a string, as an event's turnId has them.
type turnNumber int

// Schema allows both forms.
func (turnNumber) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeInteger, Minimum: new(1.0)},
		{Type: huma.TypeString, Pattern: "^[1-9][0-9]*$"},
	}}
}

// UnmarshalJSON reads both forms.
func (n *turnNumber) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(bytes.Trim(data, `"`), (*int)(n))
}

type turnToRewind struct {
	BeforeTurn       turnNumber `json:"before_turn"`
	ConversationOnly bool       `json:"conversation_only,omitempty"`
	RewindOptions
}

type attemptToRevert struct {
	Commit string `json:"commit,omitempty" doc:"The commit that ended the attempt. Without it, the newest attempt"`
}

//nolint:lll // A struct tag cannot be split.
type rewindOutcome struct {
	Restored      []string      `json:"restored"`
	Skipped       []rewind.Skip `json:"skipped"`
	Diff          string        `json:"diff"`
	DiffTruncated bool          `json:"diff_truncated,omitempty"`
	Head          string        `json:"head"`
	Commit        string        `json:"commit,omitempty" doc:"The new commit on the branch"`
	CanRevert     bool          `json:"can_revert" doc:"A limit kept files from being restored, which a revert of the attempt would take back"`
	RevertCommit  string        `json:"revert_commit,omitempty"`
}

func rewindOutcomeOf(r review.RewindResult, err error) (rewindOutcome, error) {
	return rewindOutcome{
		Restored: httpx.OrEmpty(r.Restored), Skipped: httpx.OrEmpty(r.Skipped),
		Diff: strings.ToValidUTF8(string(r.Patch), "\uFFFD"), DiffTruncated: r.Truncated,
		Head: r.Head, Commit: r.Commit, CanRevert: r.CanRevert, RevertCommit: r.RevertCommit,
	}, err
}

func (h *handlers) routeRewindAPI(api huma.API) {
	register(api, operation("POST "+taskRoute+"/rewind", httpx.TaskWriter, http.StatusOK, "Rewind a task"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body turnToRewind
		}) (rewindOutcome, error) {
			return rewindOutcomeOf(h.review.Rewind(ctx, httpx.VisitorIn(ctx).User, in.ID, review.RewindRequest{
				BeforeTurn:       int(in.Body.BeforeTurn),
				ConversationOnly: in.Body.ConversationOnly,
				DryRun:           in.Body.DryRun,
				Head:             in.Body.Head,
			}))
		})
	register(api, operation("POST "+taskRoute+"/undo-rewind", httpx.TaskWriter, http.StatusOK, "Undo a rewind"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body *RewindOptions
		}) (rewindOutcome, error) {
			var req review.RewindRequest
			if in.Body != nil {
				req.DryRun = in.Body.DryRun
				req.Head = in.Body.Head
			}
			return rewindOutcomeOf(h.review.UndoRewind(ctx, httpx.VisitorIn(ctx).User, in.ID, req))
		})
	register(api, operation("POST "+taskRoute+"/revert", httpx.TaskWriter, http.StatusOK, "Revert an attempt"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body *attemptToRevert
		}) (rewindOutcome, error) {
			var commit string
			if in.Body != nil {
				commit = in.Body.Commit
			}
			return rewindOutcomeOf(h.review.RevertAttempt(ctx, httpx.VisitorIn(ctx).User, in.ID, commit))
		})
	registerTask(h, api,
		operation("POST "+taskRoute+"/revert-merged", httpx.TaskWriter, http.StatusCreated, "Revert a merged task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return h.review.RevertMerged(ctx, httpx.VisitorIn(ctx).User, in.ID)
		})
}
