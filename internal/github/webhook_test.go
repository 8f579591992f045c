package github_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const secret = "s3cret"

func delivery(event, body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("X-GitHub-Event", event)
	r.Header.Set("X-GitHub-Delivery", "guid")
	r.Header.Set("X-Hub-Signature-256", githubtest.Sign(secret, []byte(body)))
	return r
}

func withHeader(r *http.Request, name, value string) *http.Request {
	r.Header.Set(name, value)
	return r
}

func TestReadWebhookAccepts(t *testing.T) {
	const known = "sha256=543e03a3257ce4cdd34b991bf239f266e18a52dd97f26603483a2f265fc2cfe2"
	const formType = "application/x-www-form-urlencoded; charset=utf-8"
	form := url.Values{"payload": {`{"action":"a b"}`}}.Encode()
	for action, r := range map[string]*http.Request{
		"":       withHeader(delivery("ping", `{"ok":true}`), "X-Hub-Signature-256", known),
		"a b":    withHeader(delivery("issues", form), "Content-Type", formType),
		"unseen": delivery("invented_next_year", `{"issue":"text","sha":[],"action":"unseen"}`),
	} {
		hint, err := github.ReadWebhook(r, secret)
		require.NoError(t, err)
		assert.Equal(t, github.Hint{Delivery: "guid", Event: r.Header.Get("X-GitHub-Event"), Action: action}, hint)
	}
}

func TestReadWebhookRefuses(t *testing.T) {
	mac := hmac.New(sha1.New, []byte(secret))
	mac.Write([]byte("{}"))
	bySHA1 := "sha1=" + hex.EncodeToString(mac.Sum(nil))
	signed := func(signature string) *http.Request {
		return withHeader(delivery("ping", "{}"), "X-Hub-Signature-256", signature)
	}
	huge := delivery("ping", strings.Repeat(" ", 25<<20)+"{}")
	huge.ContentLength = -1
	for name, tc := range map[string]struct {
		request *http.Request
		want    error
	}{
		"unsigned":             {signed(""), github.ErrBadSignature},
		"another secret":       {signed(githubtest.Sign("other", []byte("{}"))), github.ErrBadSignature},
		"SHA-1 in its header":  {withHeader(signed(""), "X-Hub-Signature", bySHA1), github.ErrBadSignature},
		"SHA-1 in the new one": {signed(bySHA1), github.ErrBadSignature},
		"too large":            {huge, github.ErrTooLarge},
		"no event":             {delivery("", "{}"), github.ErrMalformed},
		"not JSON":             {delivery("ping", "{"), github.ErrMalformed},
		"not an object":        {delivery("ping", "[]"), github.ErrMalformed},
	} {
		_, err := github.ReadWebhook(tc.request, secret)
		assert.ErrorIs(t, err, tc.want, name)
	}
	_, err := github.ReadWebhook(signed(githubtest.Sign("", []byte("{}"))), "")
	assert.ErrorIs(t, err, github.ErrNoSecret)
}

// hintPaths says, for each event that Handoff acts on, where its payload holds the fields of a hint.
var hintPaths = map[string]struct{ issue, pull, sha string }{
	"ping":         {},
	"issues":       {issue: "issue.number"},
	"pull_request": {pull: "number", sha: "pull_request.head.sha"},
	"status":       {sha: "commit.sha"},
	"check_run":    {pull: "check_run.pull_requests.0.number", sha: "check_run.head_sha"},
	"check_suite":  {pull: "check_suite.pull_requests.0.number", sha: "check_suite.head_sha"},
	"workflow_run": {pull: "workflow_run.pull_requests.0.number", sha: "workflow_run.head_sha"},
}

func TestGitHubsExamplePayloads(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../../playwright/node_modules/@octokit/webhooks-examples/api.github.com/index.json")
	require.NoError(t, err, "the examples come from npm: run `npm ci` in playwright, as `make test` does")
	var events []struct {
		Name     string
		Examples []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(data, &events))
	compared := map[string]bool{}
	for _, event := range events {
		for i, example := range event.Examples {
			hint, err := github.ReadWebhook(delivery(event.Name, string(example)), secret)
			require.NoError(t, err, "%s %d", event.Name, i)
			if _, relevant := hintPaths[event.Name]; relevant {
				compared[event.Name] = true
				assert.Equal(t, expectedHint(t, event.Name, example), hint, "%s %d", event.Name, i)
			}
		}
	}
	assert.Len(t, compared, len(hintPaths))
}

func expectedHint(t *testing.T, event string, example []byte) github.Hint {
	var payload any
	require.NoError(t, json.Unmarshal(example, &payload))
	paths := hintPaths[event]
	hint := github.Hint{
		Delivery: "guid",
		Event:    event,
		Action:   lookUp(payload, "action"),
		Repo:     lookUp(payload, "repository.full_name"),
		RepoID:   lookUpID(payload, "repository.id"),
		Assignee: lookUp(payload, "assignee.login"),
		Sender:   lookUp(payload, "sender.login"),
		SHA:      lookUp(payload, paths.sha),
	}
	if lookUp(payload, "installation") != "" {
		hint.InstalledBy = lookUp(payload, "repository.owner.login")
		hint.InstalledByID = lookUpID(payload, "repository.owner.id")
	}
	hint.Issue, _ = strconv.Atoi(lookUp(payload, paths.issue))
	hint.PullRequest, _ = strconv.Atoi(lookUp(payload, paths.pull))
	return hint
}

func lookUpID(value any, path string) int64 {
	id, _ := strconv.ParseFloat(lookUp(value, path), 64)
	return int64(id)
}

// lookUp returns the value at a dotted path, or "" if there is none.
func lookUp(value any, path string) string {
	for key := range strings.SplitSeq(path, ".") {
		if list, isList := value.([]any); isList && len(list) > 0 && key == "0" {
			value = list[0]
			continue
		}
		fields, _ := value.(map[string]any)
		value = fields[key]
		if value == nil {
			return ""
		}
	}
	return fmt.Sprint(value)
}

func TestDeliveriesFromTheStandInBecomeHints(t *testing.T) {
	f := newFixture(t)
	hints := make(chan github.Hint, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		hint, err := github.ReadWebhook(r, secret)
		assert.NoError(t, err)
		hints <- hint
		rw.WriteHeader(http.StatusAccepted)
	}))
	defer receiver.Close()
	number := f.openIssue()
	sha := f.pushTopic()
	f.server.SetWebhook(receiver.URL, secret)
	require.NoError(t, f.repo.Assign(f.alice, number, "bot"))
	f.mustEnsurePull("Summary")
	f.repo.AddCheckRun(sha, githubtest.CheckRun{Name: "test", Conclusion: "success"})
	f.setStatus(f.alice, sha, "ci", "success")
	require.NoError(t, f.server.Settle(t.Context()))

	sent := f.server.Deliveries()
	status, err := f.server.Redeliver(sent[1].ID)
	require.NoError(t, err)
	assert.Equal(t, []int{0, http.StatusAccepted, http.StatusAccepted}, []int{sent[0].Status, sent[1].Status, status})
	assigned := github.Hint{
		Delivery: sent[1].ID,
		Event:    "issues",
		Action:   "assigned",
		Issue:    1,
		Assignee: "bot",
		Sender:   "alice",
	}
	for _, want := range []github.Hint{
		assigned,
		{Delivery: sent[2].ID, Event: "pull_request", Action: "opened", PullRequest: 2, Sender: "bot", SHA: sha},
		{
			Delivery:    sent[3].ID,
			Event:       "check_run",
			Action:      "completed",
			PullRequest: 2,
			Sender:      "github-actions[bot]",
			SHA:         sha,
		},
		{Delivery: sent[4].ID, Event: "status", Sender: "alice", SHA: sha},
		assigned,
	} {
		want.Repo = repoName
		want.RepoID = f.repo.ID()
		assert.Equal(t, want, <-hints)
	}
}

func TestHintsOfConversationsAndAccess(t *testing.T) {
	f := newFixture(t)
	issue := f.openIssue()
	pull := f.openPull()
	app := f.server.AddApp(githubtest.AppConfig{})
	f.server.HoldDeliveries()
	require.NoError(t, f.repo.Comment(f.alice, issue, "Here"))
	require.NoError(t, f.repo.Comment(f.alice, pull, "There"))
	require.NoError(t, f.repo.AddReview(f.bot, pull,
		githubtest.Review{State: "COMMENTED", Comments: []githubtest.LineComment{{Path: "fix.txt", Line: 1}}}))
	f.repo.Grant("reader", githubtest.None)
	app.Install(f.repo)
	app.RevokeAuthorization(f.alice)

	var hints []github.Hint
	for _, sent := range f.server.DropDeliveries() {
		hint := must(github.ReadWebhook(delivery(sent.Event, string(sent.Payload)), secret))
		hint.Delivery = ""
		hint.SHA = ""
		if hint.Repo != "" {
			assert.Equal(t, f.repo.ID(), hint.RepoID)
			hint.RepoID = 0
		}
		hints = append(hints, hint)
	}
	assert.Equal(t, []github.Hint{
		{Event: "issue_comment", Action: "created", Repo: repoName, Issue: issue, Sender: "alice"},
		{Event: "issue_comment", Action: "created", Repo: repoName, Issue: pull, PullRequest: pull, Sender: "alice"},
		{
			Event:       "pull_request_review",
			Action:      "submitted",
			Repo:        repoName,
			Issue:       pull,
			PullRequest: pull,
			Sender:      "bot",
		},
		{
			Event:       "pull_request_review_comment",
			Action:      "created",
			Repo:        repoName,
			Issue:       pull,
			PullRequest: pull,
			Sender:      "bot",
		},
		{Event: "member", Action: "removed", Repo: repoName, Sender: "acme", Member: "reader"},
		{
			Event: "installation", Action: "created", Sender: "acme",
			InstalledBy: "acme", InstalledByID: f.server.AddUser("acme").ID,
		},
		{Event: "github_app_authorization", Action: "revoked", Sender: "alice"},
	}, hints)
}
