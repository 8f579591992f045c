package hook

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func httpRunner(t *testing.T, eventName, url string, client *http.Client) *Runner {
	r := runner(t, eventName, "")
	r.Hooks[0].Type = "http"
	r.Hooks[0].URL = url
	r.HTTP = client
	return r
}

func TestHTTPGuards(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/", http.StatusTemporaryRedirect)
		case "/secret":
			w.WriteHeader(http.StatusBadGateway)
		default:
			body, _ := io.ReadAll(r.Body)
			assert.Contains(t, string(body), `"toolArgs":{"command":"ls"}`)
			_, _ = io.WriteString(w,
				`{"permissionDecision":"ask","permissionDecisionReason":"`+r.Header.Get("Token")+`"}`)
		}
	}))
	defer server.Close()

	r := httpRunner(t, PreToolUse, server.URL, server.Client())
	r.Hooks[0].Headers = map[string]string{"Token": "${LISTED}/$OTHER"}
	r.Hooks[0].AllowedEnvVars = []string{"LISTED"}
	r.Getenv = func(name string) string { return name + "'s value" }
	out, _ := fire(t, r, listFiles)
	assert.Equal(t, Output{Decision: Ask, Reason: "LISTED's value/", Ran: true}, out)

	for reason, r := range map[string]*Runner{
		"status 307":      httpRunner(t, PreToolUse, server.URL+"/moved", server.Client()),
		"status 502":      httpRunner(t, PreToolUse, server.URL+"/secret", server.Client()),
		"could not reach": httpRunner(t, PreToolUse, server.URL+"/secret", &http.Client{}),
	} {
		out, _ := fire(t, r, listFiles)
		assert.Equal(t, Deny, out.Decision)
		assert.Contains(t, out.Reason, reason)
		assert.NotContains(t, out.Reason, "secret")
	}
}

func TestPlainHTTPIsForLoopbackObserversWhoAskForIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	for _, c := range []struct {
		event, setting string
		refused        bool
	}{{SessionEnd, "1", false}, {SessionEnd, "", true}, {PreToolUse, "1", true}} {
		r := httpRunner(t, c.event, server.URL, nil)
		r.Getenv = func(string) string { return c.setting }
		_, log := fire(t, r, Input{Event: c.event})
		assert.Equal(t, c.refused, log.warnings() != "", c)
	}
}
