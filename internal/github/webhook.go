package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// maxDelivery is the largest payload that GitHub sends.
const maxDelivery = 25 << 20

// The reasons for which ReadWebhook refuses a delivery.
var (
	ErrNoSecret     = errors.New("no webhook secret is set, so no delivery can be trusted")
	ErrBadSignature = errors.New("the delivery's X-Hub-Signature-256 is missing or does not match the webhook secret")
	ErrTooLarge     = errors.New("the delivery is larger than 25 MB")
	ErrMalformed    = errors.New("the delivery is not a GitHub event")
)

// Hint says which repository, issue or commit a webhook is about. Handoff does not trust the payload for more than
// that, and reads the current state from the API. Fields that the event does not have are zero. A comment or review on
// a pull request sets both Issue and PullRequest.
type Hint struct {
	Delivery    string `json:"delivery,omitempty"`
	Event       string `json:"event"`
	Action      string `json:"action,omitempty"`
	Repo        string `json:"repo,omitempty"`
	RepoID      int64  `json:"repo_id,omitempty"`
	Issue       int    `json:"issue,omitempty"`
	PullRequest int    `json:"pull_request,omitempty"`
	Assignee    string `json:"assignee,omitempty"`
	Sender      string `json:"sender,omitempty"`
	SHA         string `json:"sha,omitempty"`
	// Member is the login whose access changed, in a member event. Sender is who changed it.
	Member string `json:"member,omitempty"`
	// InstalledBy is the account whose installation of the App sent the delivery. It is empty for any other webhook.
	InstalledBy   string `json:"installed_by,omitempty"`
	InstalledByID int64  `json:"installed_by_id,omitempty"`
}

// MayTrigger reports whether the event is about what people did or said in an issue or a pull request.
func (h Hint) MayTrigger() bool {
	return h.Issue != 0 || h.Event == "pull_request" && (h.Action == "opened" || h.Action == "reopened")
}

// ChangesInstallations reports whether the event is about where the App is installed, or with which rights.
func (h Hint) ChangesInstallations() bool { return strings.HasPrefix(h.Event, "installation") }

// ChangesAccess reports whether the event may change who can read or write Repo. If Repo is empty, that applies to any
// repository.
func (h Hint) ChangesAccess() bool {
	return h.ChangesInstallations() ||
		slices.Contains([]string{"member", "membership", "organization", "team", "team_add"}, h.Event)
}

// ReadWebhook checks that a delivery is signed with one of the secrets, and returns its hint. An event of an unknown
// type is not an error.
//
// It does not use go-github's ValidatePayload, which accepts an empty secret and SHA-1, and reads a body of any size.
func ReadWebhook(r *http.Request, secrets ...string) (Hint, error) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return secret == "" })
	signature := r.Header.Get(gh.SHA256SignatureHeader)
	switch {
	case len(secrets) == 0:
		return Hint{}, ErrNoSecret
	case !strings.HasPrefix(signature, "sha256="):
		return Hint{}, ErrBadSignature
	case r.ContentLength > maxDelivery:
		return Hint{}, ErrTooLarge
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxDelivery+1))
	_, capped := errors.AsType[*http.MaxBytesError](err)
	if capped || len(body) > maxDelivery {
		return Hint{}, ErrTooLarge
	}
	if err != nil {
		return Hint{}, fmt.Errorf("%w: reading its body: %w", ErrMalformed, err)
	}
	signedWith := func(secret string) bool { return gh.ValidateSignature(signature, body, []byte(secret)) == nil }
	if !slices.ContainsFunc(secrets, signedWith) {
		return Hint{}, ErrBadSignature
	}
	if gh.WebHookType(r) == "" {
		return Hint{}, fmt.Errorf("%w: it has no %s header", ErrMalformed, gh.EventTypeHeader)
	}
	payload, err := decodePayload(r.Header.Get("Content-Type"), body)
	if err != nil {
		return Hint{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return payload.hint(gh.DeliveryID(r), gh.WebHookType(r)), nil
}

// eventPayload replaces go-github's ParseWebHook, which fails on unknown events and on custom properties that are
// lists.
type eventPayload struct {
	Action, SHA              string
	Assignee, Sender, Member struct{ Login string }
	Organization             User
	Installation             *struct{ Account User }
	Repository               struct {
		ID       int64
		FullName string `json:"full_name"`
		Owner    User
	}
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	PullRequest struct {
		Number int
		Head   struct{ SHA string }
	} `json:"pull_request"`
	CheckRun    runPayload `json:"check_run"`
	CheckSuite  runPayload `json:"check_suite"`
	WorkflowRun runPayload `json:"workflow_run"`
}

type runPayload struct {
	HeadSHA      string                 `json:"head_sha"`
	PullRequests []struct{ Number int } `json:"pull_requests"`
}

func decodePayload(contentType string, body []byte) (eventPayload, error) {
	var payload eventPayload
	if media, _, _ := mime.ParseMediaType(contentType); media == "application/x-www-form-urlencoded" {
		form, err := url.ParseQuery(string(body))
		if err != nil {
			return payload, err
		}
		body = []byte(form.Get("payload"))
	}
	err := json.Unmarshal(body, &payload)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return payload, nil // An unknown event may use one of these field names with another type.
	}
	return payload, err
}

func (p eventPayload) hint(delivery, event string) Hint {
	hint := Hint{
		Delivery:    delivery,
		Event:       event,
		Action:      p.Action,
		Repo:        p.Repository.FullName,
		RepoID:      p.Repository.ID,
		Issue:       p.Issue.Number,
		PullRequest: p.PullRequest.Number,
		Assignee:    p.Assignee.Login,
		Sender:      p.Sender.Login,
		SHA:         cmp.Or(p.PullRequest.Head.SHA, p.SHA),
		Member:      p.Member.Login,
	}
	if p.Installation != nil {
		owner, _, _ := strings.Cut(hint.Repo, "/")
		hint.InstalledBy = cmp.Or(p.Installation.Account.Login, owner, p.Organization.Login)
		hint.InstalledByID = cmp.Or(p.Installation.Account.ID, p.Repository.Owner.ID, p.Organization.ID)
	}
	if (event == "issue_comment" && p.Issue.PullRequest != nil) || strings.HasPrefix(event, "pull_request_review") {
		number := cmp.Or(hint.Issue, hint.PullRequest)
		hint.Issue = number
		hint.PullRequest = number
	}
	for _, run := range []runPayload{p.CheckRun, p.CheckSuite, p.WorkflowRun} {
		hint.SHA = cmp.Or(hint.SHA, run.HeadSHA)
		if len(run.PullRequests) > 0 {
			hint.PullRequest = run.PullRequests[0].Number
		}
	}
	return hint
}
