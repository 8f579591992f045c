package api

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

func (h *handlers) routeAuditAPI(api huma.API) {
	register(api, operation("GET /api/audit", httpx.AdminOnly, http.StatusOK, "List the audit log"),
		h.resources.ListAudit)
	huma.Register(api, operation("GET /api/audit/export", httpx.AdminOnly, http.StatusOK, "Export the audit log"),
		func(ctx context.Context, in *struct {
			resource.AuditQuery
			Format string `query:"format" enum:"csv,jsonl" default:"csv"`
		}) (*huma.StreamResponse, error) {
			filter, err := in.Filter()
			if err != nil {
				return nil, err
			}
			changes := audit.Changes(resource.AuditQuery{}, in.AuditQuery)
			if err := h.instance.RecordAuditExport(ctx, changes); err != nil {
				return nil, err
			}
			return &huma.StreamResponse{Body: func(out huma.Context) { h.sendAuditExport(out, filter, in.Format) }}, nil
		})
}

var exportContentTypes = map[string]string{"csv": "text/csv; charset=utf-8", "jsonl": "application/jsonl"}

func (h *handlers) sendAuditExport(out huma.Context, filter store.AuditFilter, format string) {
	ctx := out.Context()
	out.SetHeader("Content-Disposition", `attachment; filename="handoff-audit.`+format+`"`)
	out.SetHeader("Content-Type", exportContentTypes[format])
	err := h.exportAudit(ctx, out.BodyWriter(), filter, format == "csv")
	if err != nil && ctx.Err() == nil {
		slog.Error("exporting the audit log failed", "error", err)
		// The status has already been sent, so only the body can report the failure.
		_, _ = io.WriteString(out.BodyWriter(), "THE EXPORT FAILED, AND IS INCOMPLETE\n")
	}
}

func (h *handlers) exportAudit(ctx context.Context, out io.Writer, filter store.AuditFilter, asCSV bool) error {
	write := func(e resource.AuditEntry) error { return json.NewEncoder(out).Encode(e) }
	if asCSV {
		// Without the byte order mark, Excel takes the file for a legacy encoding.
		const header = "\uFEFFseq,at,actor,actor_id,via,action,scope,task_id,detail,hash\n"
		if _, err := io.WriteString(out, header); err != nil {
			return err
		}
		table := csv.NewWriter(out)
		defer table.Flush()
		write = func(e resource.AuditEntry) error {
			return table.Write([]string{
				strconv.FormatInt(e.Seq, 10),
				e.At.Format(time.RFC3339),
				untrusted.Cell(e.Actor),
				strconv.FormatInt(e.ActorID, 10),
				e.Via,
				e.Action,
				untrusted.Cell(e.Scope),
				e.TaskID,
				untrusted.Cell(e.Detail),
				untrusted.Cell(e.Hash),
			})
		}
	}
	for entry, err := range h.store.AuditEntries(ctx, filter) {
		if err != nil {
			return err
		}
		if err := write(resource.AuditEntryOf(entry)); err != nil {
			return err
		}
	}
	return nil
}
