package firewall

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	overrideHeaders = []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"}
	// Rails, Laravel and others let a _method parameter override the request's method.
	overrideParameter = lazyregexp.New(`(?i)(^|[&;])(_|\.|%5f|%2e)(m|%6d)(e|%65)(t|%74)(h|%68)(o|%6f)(d|%64)=`)

	gitFetchPath = lazyregexp.New(`^/[\w.-]+/[\w.-]+/git-upload-pack$`)
	lfsBatchPath = lazyregexp.New(`^/[\w.-]+/[\w.-]+(/info/lfs)?/objects/batch$`)
	npmAuditPath = lazyregexp.New(`^/-/npm/v1/security/(advisories/bulk|audits|audits/quick)$`)
	npmDomains   = []Rule{{host: "npmjs.org"}, {host: "npmjs.com"}, {host: "yarnpkg.com"}}
)

// writeIn describes the part of a request that could change something on a read-only host, such as "this POST". It
// returns "" if the request only reads.
func writeIn(req *http.Request, to origin, isGitHub bool) string {
	for name := range req.Header {
		// CGI servers read an underscore as a hyphen.
		if slices.Contains(overrideHeaders, http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))) {
			return "a method override"
		}
	}
	switch {
	case overrideParameter.MatchString(req.URL.RawQuery):
		return "a method override"
	case req.Header.Get("Upgrade") != "":
		return "a protocol upgrade"
	case req.Method == http.MethodGet || req.Method == http.MethodHead:
		if req.Body != nil && req.Body != http.NoBody {
			return "a " + req.Method + " with a body"
		}
		return ""
	case req.Method == http.MethodPost && postOnlyReads(req, to, isGitHub):
		return ""
	}
	return "this " + clip(req.Method, maxRecordedMethod)
}

// postOnlyReads recognizes the POSTs that change nothing: a git fetch, an LFS download, an npm audit, an OCSP query.
func postOnlyReads(req *http.Request, to origin, isGitHub bool) bool {
	path := req.URL.EscapedPath()
	contentType := req.Header.Get("Content-Type")
	switch {
	case mayTraverse(path) || req.URL.RawQuery != "":
		return false
	case isGitHub && (strings.HasPrefix(to.host, "api.") || strings.HasPrefix(path, "/api/")):
		return false
	case isGitHub && gitFetchPath.MatchString(path):
		return contentType == "application/x-git-upload-pack-request"
	case isGitHub && lfsBatchPath.MatchString(path):
		return keepLFSDownload(req)
	case npmAuditPath.MatchString(path):
		return slices.ContainsFunc(npmDomains, func(domain Rule) bool { return domain.coversOrigin(to) })
	}
	return contentType == "application/ocsp-request" && strings.Contains(to.host, "ocsp") &&
		slices.Contains(recommended(), Rule{host: to.host})
}

// keepLFSDownload reports whether a Git LFS batch request asks for downloads. If so, it replaces the body with the
// fields that it parsed, so that the server cannot find a second "operation" key in the original.
func keepLFSDownload(req *http.Request) bool {
	const maxBatch = 1 << 20
	var batch struct {
		Operation string          `json:"operation"`
		Objects   json.RawMessage `json:"objects,omitempty"`
		Transfers json.RawMessage `json:"transfers,omitempty"`
		Ref       json.RawMessage `json:"ref,omitempty"`
		HashAlgo  string          `json:"hash_algo,omitempty"`
	}
	if req.Body == nil || json.NewDecoder(io.LimitReader(req.Body, maxBatch)).Decode(&batch) != nil ||
		batch.Operation != "download" {
		return false
	}
	body, err := json.Marshal(batch)
	req.Body.Close()
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.ContentLength = int64(len(body))
	req.GetBody = nil
	req.TransferEncoding = nil
	return err == nil
}
