package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestACommitLeadsToItsRecordAndTheAuditLogVerifies(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.must(http.MethodPut, "/api/repos/"+repoName+"/secrets/KEY", object{"value": "the-secret-value"}, nil)
	id := w.submit("=HYPERLINK(A1)", setPrice("3"), Say("Done"))
	done := w.waitIdle(id, "in_review")

	for _, key := range []string{"commits/" + done.HeadSHA[:8], fmt.Sprint("pulls/", done.PullRequest.Number)} {
		var record struct {
			TaskID    string `json:"task_id"`
			Requester struct{ Name string }
			Pins      []struct{ SHA string }
			Terms     []struct {
				Model  string
				Policy []object
			}
			Tools []object
		}
		w.must(http.MethodGet, "/api/agents/repos/"+repoName+"/"+key, nil, &record)
		assert.Equal(t, []any{id, "Admin", Model}, []any{record.TaskID, record.Requester.Name, record.Terms[0].Model})
		assert.Len(t, record.Pins[0].SHA, 40)
		assert.Contains(t, record.Terms[0].Policy, object{"name": "Firewall", "value": "enabled", "from": "default"})
		assert.Equal(t, []object{{"name": "bash", "calls": 1.0}}, record.Tools)
	}

	_, exported := w.call(http.MethodGet, "/api/audit/export?scope=acme", nil)
	assert.NotContains(t, string(exported), "the-secret-value")
	rows, err := csv.NewReader(strings.NewReader(string(exported))).ReadAll()
	require.NoError(t, err)
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.Join([]string{row[2], row[4], row[5], row[8]}, "|"))
	}
	assert.Subset(t, lines, []string{
		"Admin|api|secret.set|KEY",
		"Admin|api|task.submitted|'=HYPERLINK(A1)",
		"Handoff||published.push|" + done.HeadSHA + " to " + done.HeadRef,
	})

	verify := exec.Command(binary, "audit", "verify")
	verify.Env = w.env
	output, err := verify.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "The audit log is whole")
	output, _ = exec.Command(binary, "audit", "verify", "--anchor", "junk").CombinedOutput()
	assert.Contains(t, string(output), "--anchor takes")
}

func TestANoticeIsSignedAndRetried(t *testing.T) {
	w := usualWorld(t, nil)
	type delivery struct {
		header http.Header
		body   []byte
	}
	var lock sync.Mutex
	var got []delivery
	receiver := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		lock.Lock()
		defer lock.Unlock()
		got = append(got, delivery{in.Header, body})
		if len(got) == 1 {
			out.WriteHeader(http.StatusBadGateway)
		}
	}))
	defer receiver.Close()
	var added struct{ Secret string }
	w.must(http.MethodPost, "/api/webhooks", object{"url": receiver.URL + "/private-path", "scopes": []string{"ACME"}},
		&added)
	w.must(http.MethodPost, "/api/webhooks", object{"url": receiver.URL, "scopes": []string{"acme/sho"}}, nil)
	w.must(http.MethodPost, "/api/webhooks", object{"url": receiver.URL, "events": []string{"needs_human"}}, nil)

	done := w.waitIdle(w.submit("Tell <!channel> and @all", Say("Told")), "in_review")
	w.eventually("a second try", func() bool {
		lock.Lock()
		defer lock.Unlock()
		return len(got) >= 2
	})
	lock.Lock()
	defer lock.Unlock()
	require.Len(t, got, 2)
	last := got[1]
	assert.Equal(t, got[0].header.Get("Webhook-Id"), last.header.Get("Webhook-Id"))
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(added.Secret, "whsec_"))
	require.NoError(t, err)
	mac := hmac.New(sha256.New, key)
	signed := last.header.Get("Webhook-Id") + "." + last.header.Get("Webhook-Timestamp") + "." + string(last.body)
	mac.Write([]byte(signed))
	assert.Equal(t, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)), last.header.Get("Webhook-Signature"))
	var message struct{ Text, Event string }
	require.NoError(t, json.Unmarshal(last.body, &message))
	assert.Equal(t, "review", message.Event)
	assert.Equal(t,
		"Ready for review: <"+done.URL+"|Tell &lt;!channel&gt; and @\u200Ball> in acme/shop, asked by Admin",
		message.Text)

	_, listed := w.call(http.MethodGet, "/api/webhooks", nil)
	assert.NotContains(t, string(listed)+w.server.log(), "private-path")
	assert.NotContains(t, string(listed), added.Secret)
}
