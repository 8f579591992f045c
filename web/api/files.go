package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/web/internal/httpx"
)

type changedFile struct {
	Path      string `json:"path"`
	OldPath   string `json:"old_path,omitempty"`
	Status    string `json:"status" enum:"added,deleted,renamed,modified"`
	Additions int    `json:"additions"`
	Deletions int    `json:"deletions"`
	Generated bool   `json:"generated" doc:"A lock file, or one that the default branch marks as linguist-generated"`
	Version   string `json:"version" doc:"Changes whenever the file's diff does"`
	Viewed    bool   `json:"viewed" doc:"Whether you have marked this version as viewed"`
}

type changedFileList struct {
	Files     []changedFile `json:"files"`
	Truncated bool          `json:"truncated" doc:"The diff is too large, and its last files are missing"`
}

type viewedMark struct {
	Viewed bool `json:"viewed"`
}

type viewedMarkInput struct {
	TaskPath
	Version string `path:"version"`
	Body    viewedMark
}

func (h *handlers) routeFileAPI(api huma.API) {
	list := operation("GET "+taskRoute+"/files", httpx.TaskReader, http.StatusOK, "List the changed files")
	register(api, list, h.listFiles)
	mark := operation("PUT "+taskRoute+"/files/{version}", httpx.TaskWriter, http.StatusOK, "Mark a file as viewed")
	register(api, mark, h.markViewed)
}

func (h *handlers) listFiles(ctx context.Context, in *TaskPath) (list changedFileList, _ error) {
	diff, err := h.store.Diff(ctx, in.ID)
	if err != nil {
		return list, err
	}
	generated, err := h.store.GeneratedFiles(ctx, in.ID)
	if err != nil {
		return list, err
	}
	viewed, err := h.store.ViewedFiles(ctx, in.ID, httpx.VisitorIn(ctx).ID)
	if err != nil {
		return list, err
	}
	files, unreadable := patch.Parse(diff.Patch)
	list.Truncated = diff.Truncated || unreadable != nil
	list.Files = httpx.ListOf(files, func(file patch.File) changedFile {
		version := file.Version()
		return changedFile{
			Path: file.Path, OldPath: file.OldPath, Status: cmp.Or(file.Change, "modified"),
			Additions: file.Added, Deletions: file.Deleted, Generated: review.IsGenerated(file, generated),
			Version: version, Viewed: viewed[version],
		}
	})
	return list, nil
}

func (h *handlers) markViewed(ctx context.Context, in *viewedMarkInput) (viewedMark, error) {
	t, err := h.store.Task(ctx, in.ID)
	if err != nil {
		return in.Body, err
	}
	diff, err := h.store.Diff(ctx, in.ID)
	if err != nil {
		return in.Body, err
	}
	file, err := review.FileOf(t, diff, in.Version)
	if err != nil {
		return in.Body, err
	}
	return in.Body, h.review.MarkViewed(ctx, httpx.VisitorIn(ctx).User, file, in.Body.Viewed)
}
