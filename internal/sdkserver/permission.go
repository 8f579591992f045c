package sdkserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
)

const (
	allowAll = "allow-all"

	customTool = "custom-tool"
	hookAsks   = "hook"
)

// request is a call that needs a decision from the client's permission handler.
type request struct {
	event.Question
	custom clientTool
	shell  permission.Outline
	change tool.Change
}

// decision is the answer from the client's permission handler.
type decision struct {
	Kind, Feedback, Domain string
	Approval               json.RawMessage
	Directories            []string
}

// seekPermission asks the client's permission handler about a call, unless an earlier approval covers the call.
func (s *session) seekPermission(ctx context.Context, question event.Question) (event.Answer, error) {
	r := request{Question: question}
	i := slices.IndexFunc(s.runningTools, func(t clientTool) bool { return t.Name == r.Tool })
	if i >= 0 && r.Kind != hookAsks {
		r.Kind = customTool
		r.custom = s.runningTools[i]
	}
	if r.Kind == permission.Shell {
		r.shell = permission.OutlineOf(argumentsOf(r).Command, s.dir)
	}
	answer := event.Answer{Approved: true}
	if r.custom.SkipPermission {
		return answer, nil
	}
	if r.Kind != permission.Write {
		return s.requestPermission(ctx, r)
	}
	// A request to write names one file, and a patch may change several.
	for _, r.change = range tool.Changes(r.Tool, r.Arguments) {
		var err error
		answer, err = s.requestPermission(ctx, r)
		if err != nil || !answer.Approved {
			return answer, err
		}
	}
	return answer, nil
}

func (s *session) requestPermission(ctx context.Context, r request) (event.Answer, error) {
	if s.grants.cover(ctx, r) {
		return event.Answer{Approved: true}, nil
	}
	id, decided, err := s.decisions.await(ctx, func(id string) {
		s.log.record(permissionRequested{RequestID: id, PermissionRequest: s.describe(r)})
	})
	answer, outcome := s.applyDecision(decided, r)
	s.log.record(permissionCompleted{RequestID: id, ToolCallID: r.ToolCallID, Result: outcome})
	return answer, err
}

// applyDecision returns the answer for the agent and the result for the log, and remembers an approval that lasts for
// the session. An unknown kind of decision refuses the call.
func (s *session) applyDecision(d decision, r request) (event.Answer, object) {
	switch d.Kind {
	case "approve-once", "approved":
		return event.Answer{Approved: true}, object{"kind": event.Approved}
	case "approve-for-location", "approved-for-location", "approve-permanently":
		s.warn("permission", "Handoff stores no approvals, so "+d.Kind+" lasts only for this session.")
		fallthrough
	case "approve-for-session", "approved-for-session", "approve-read-only-for-session":
		if err := s.grants.add(d, r); err != nil {
			s.warn("permission", "The approval holds for this call only: "+err.Error())
		} else if d.Approval != nil {
			return event.Answer{Approved: true}, object{"kind": "approved-for-session", "approval": d.Approval}
		}
		return event.Answer{Approved: true}, object{"kind": event.Approved}
	case "reject", event.DeniedByUser:
		d.Feedback = s.mask(d.Feedback)
		return event.Answer{Text: d.Feedback}, object{"kind": event.DeniedByUser, "feedback": d.Feedback}
	case "", "cancelled":
		return event.Answer{}, object{"kind": "cancelled"}
	}
	return event.Answer{Text: "Nobody was there to approve it."}, object{"kind": event.DeniedForNoAnswer}
}

func (s *session) resolvePermission(params struct {
	RequestID string
	Result    decision
}) (any, error) {
	return s.decisions.resolve(params.RequestID, params.Result), nil
}

// arguments holds the arguments of bash, decoded in the same way as the tool decodes them.
type arguments struct{ Command, Description string }

func argumentsOf(r request) (args arguments) {
	_ = json.Unmarshal(r.Arguments, &args) // The tool itself refuses invalid arguments.
	return args
}

// describe converts a request to the SDKs' format, which differs for each kind of permission.
func (s *session) describe(r request) object {
	var fields object
	switch r.Kind {
	case permission.Shell:
		fields = describeShell(r.shell, argumentsOf(r))
	case permission.Write:
		path := tool.Absolute(s.dir, r.change.Path)
		fields = object{
			"intention":               "Edit file",
			"fileName":                path,
			"diff":                    diff(path, r.change.Before, r.change.After),
			"canOfferSessionApproval": true,
		}
		if r.change.Creates {
			fields["intention"] = "Create file"
			fields["newFileContents"] = r.change.After
		}
		fields["resolvedPath"] = resolved(path)
	case permission.Read:
		path := commonPath(s.dir, tool.Paths(r.Tool, r.Arguments))
		fields = object{"intention": "Read " + path, "path": path, "resolvedPath": resolved(path)}
	case permission.URL:
		address := tool.FetchedURL(r.Arguments)
		fields = object{"intention": "Fetch " + address, "url": address}
	case customTool:
		fields = object{"toolName": r.Tool, "toolDescription": r.custom.Description, "args": r.Arguments}
	case hookAsks:
		fields = object{"toolName": r.Tool, "toolArgs": r.Arguments, "hookMessage": r.Text}
	default:
		fields = object{
			"serverName": r.Server,
			"toolName":   r.Tool,
			"toolTitle":  r.ServerTool,
			"args":       r.Arguments,
			"readOnly":   r.ReadOnly,
		}
	}
	fields["kind"] = r.Kind
	fields["toolCallId"] = r.ToolCallID
	return fields
}

func describeShell(outline permission.Outline, args arguments) object {
	commands := []object{}
	urls := []object{}
	for _, command := range outline.Commands {
		commands = append(commands, object{"identifier": command.Name, "readOnly": command.ReadOnly})
	}
	for _, url := range outline.URLs {
		urls = append(urls, object{"url": url})
	}
	return object{
		"fullCommandText": args.Command, "intention": cmp.Or(args.Description, "Run a command"), "commands": commands,
		"possiblePaths": append([]string{}, outline.Paths...), "possibleUrls": urls,
		"hasWriteFileRedirection": outline.Redirects, "canOfferSessionApproval": true,
	}
}

// diff formats a replacement as a unified diff. Line numbers count from the start of the replaced text, not
// of the file.
func diff(path, before, after string) string {
	var hunk strings.Builder
	count := func(mark, text string) (lines int) {
		for line := range strings.Lines(text) {
			hunk.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
			lines++
		}
		return lines
	}
	removed := count("-", before)
	added := count("+", after)
	return fmt.Sprintf("--- a%s\n+++ b%s\n@@ -%d,%d +%d,%d @@\n%s", path, path, min(1, removed), removed, min(1, added),
		added, &hunk)
}
