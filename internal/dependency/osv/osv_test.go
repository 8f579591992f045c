package osv

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/dependency"
	"github.com/handoff/handoff/internal/dependency/lockfile"
)

// standIn serves records by "ECOSYSTEM NAME VERSION", one to a page.
func standIn(t *testing.T, records map[string][]string) Server {
	type asked struct {
		Package   map[string]string
		Version   string
		PageToken string `json:"page_token"`
	}
	recordsFor := func(q asked) []string {
		return records[q.Package["ecosystem"]+" "+q.Package["name"]+" "+q.Version]
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, r *http.Request) {
		var batch struct{ Queries []asked }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&batch))
		assert.LessOrEqual(t, len(batch.Queries), 1000)
		var results []json.RawMessage
		for _, q := range batch.Queries {
			result := `{}`
			if recordsFor(q) != nil {
				result = `{"vulns": [{"id": "X"}]}`
			}
			results = append(results, json.RawMessage(result))
		}
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"results": results}))
	})
	mux.HandleFunc("POST /v1/query", func(w http.ResponseWriter, r *http.Request) {
		var q asked
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&q))
		at, _ := strconv.Atoi(q.PageToken)
		next := ""
		if at+1 < len(recordsFor(q)) {
			next = strconv.Itoa(at + 1)
		}
		fmt.Fprintf(w, `{"vulns": [%s], "next_page_token": %q}`, recordsFor(q)[at], next)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return Server{URL: server.URL}
}

func TestAdvisoriesAreRatedAndListedOnce(t *testing.T) {
	server := standIn(t, map[string][]string{"PyPI a-b 1.0": {
		`{"id": "PYSEC-1", "aliases": ["CVE-1"]}`,
		`{"id": "GHSA-1", "aliases": ["CVE-1"], "summary": "Bad", "database_specific": {"severity": "HIGH"},
		  "affected": [
			{"package": {"ecosystem": "PyPI", "name": "A.b"}, "ranges": [
				{"type": "GIT", "events": [{"fixed": "123abc"}]},
				{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.1"}]}]},
			{"package": {"ecosystem": "PyPI", "name": "other"}, "ranges": [{"events": [{"fixed": "7"}]}]}]}`,
		`{"id": "V3", "severity": [{"score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}]}`,
		`{"id": "V4", "severity": [{"score": "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N"}]}`,
		`{"id": "GHSA-2", "withdrawn": "2025-01-01T00:00:00Z", "database_specific": {"severity": "CRITICAL"}}`,
		`{"id": "GHSA-3", "database_specific": {"severity": "MODERATE"}}`,
		`{"id": "MAL-1"}`,
	}})
	var packages []lockfile.Package
	for i := range batchSize {
		packages = append(packages, lockfile.Package{Ecosystem: lockfile.NPM, Name: fmt.Sprint("p", i), Version: "1"})
	}
	bad := lockfile.Package{Ecosystem: lockfile.PyPI, Name: "a-b", Version: "1.0"}
	advisories, err := server.Advisories(t.Context(), append(packages, bad))
	require.NoError(t, err)
	assert.Equal(t, []dependency.Advisory{
		{Package: bad, ID: "MAL-1", Severity: dependency.Malware},
		{Package: bad, ID: "V3", Severity: dependency.Critical},
		{Package: bad, ID: "GHSA-1", Summary: "Bad", Severity: dependency.High, Fixes: []string{"1.1"}},
		{Package: bad, ID: "V4", Severity: dependency.High},
		{Package: bad, ID: "GHSA-3"},
	}, advisories)
}

func TestAnythingButAFullAnswerIsAnError(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a redirect was followed")
	}))
	defer elsewhere.Close()
	text := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for want, handler := range map[string]http.Handler{
		"status 307":      http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect),
		"answered 0 of 1": text(`{}`),
		"server's answer": text(`<html>`),
	} {
		server := httptest.NewServer(handler)
		_, err := Server{URL: server.URL}.Advisories(t.Context(), []lockfile.Package{{Name: "a"}})
		server.Close()
		assert.ErrorContains(t, err, want)
	}
}
