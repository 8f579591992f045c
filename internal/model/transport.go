package model

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model/cloud"
	"github.com/handoff/handoff/internal/secret"
)

// The values of Config.Cloud.
const (
	Bedrock = "bedrock"
	Vertex  = "vertex"
	Azure   = "azure"
)

// Clouds lists the values of Config.Cloud.
var Clouds = []string{Bedrock, Vertex, Azure}

var exampleURLs = map[string]string{
	Bedrock: "https://bedrock-runtime.us-east-1.amazonaws.com",
	Vertex:  "https://aiplatform.googleapis.com/v1/projects/PROJECT/locations/global",
	Azure:   "https://RESOURCE.openai.azure.com",
}

// newHTTPClient returns a client that adds the configured headers, the base URL's query and the cloud's credentials to
// each request. It follows no redirect, which could carry the key to another host.
func newHTTPClient(cfg Config) *http.Client {
	_, query, _ := strings.Cut(cfg.BaseURL, "?")
	transport := http.DefaultTransport
	switch {
	case cfg.Cloud == Bedrock:
		transport = &cloud.Bedrock{Next: transport, Model: cfg.Model, APIKey: cfg.APIKey}
	case cfg.Cloud == Vertex:
		transport = &cloud.Vertex{Next: transport, Model: cfg.Model}
	case cfg.Cloud == Azure && cfg.Provider == Anthropic:
		transport = &cloud.Entra{Next: transport, Scope: cloud.AzureFoundryScope}
	case cfg.Cloud == Azure:
		transport = &cloud.Entra{Next: transport, Scope: cloud.AzureOpenAIScope}
	}
	return &http.Client{
		Transport:     extras{next: transport, cfg: cfg, query: query},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// extras is a transport that adds a configuration's headers and query.
type extras struct {
	next  http.RoundTripper
	cfg   Config
	query string
}

func (e extras) RoundTrip(original *http.Request) (*http.Response, error) {
	request := original.Clone(original.Context())
	request.URL.RawQuery = e.query
	// Azure's versioned API takes only an Entra token in Authorization.
	if e.query != "" && e.cfg.APIKey != "" && e.cfg.Provider != Anthropic {
		request.Header.Del("Authorization")
		request.Header.Set("Api-Key", e.cfg.APIKey)
	}
	header, _ := ParseHeaders(e.cfg.Headers) // New has validated them.
	maps.Copy(request.Header, header)
	return cloud.Send(e.next, request, e.cfg.headerSecrets()...)
}

// send makes a request. It returns a failed sign-in's fault as it is, where the HTTP client would make it look like
// a lost connection.
func (e *endpoint) send(request *http.Request) (*http.Response, error) {
	res, err := e.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok && fault.Of(failed.Err).Kind == fault.Deterministic {
		return nil, failed.Err
	}
	return res, err
}

// ParseHeaders reads Config.Headers. Its error quotes nothing, because a header may hold a key.
func ParseHeaders(lines string) (http.Header, error) {
	header := http.Header{}
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		name = strings.TrimSpace(name)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("each header must be one line, such as X-Team: payments")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return header, nil
}

// Secrets returns the credentials in the configuration, to be masked.
func (cfg Config) Secrets() []string {
	return append(secret.Likely(cfg.APIKey), cfg.headerSecrets()...)
}

// headerSecrets returns the credentials in the extra headers. Other values, such as a team's name, are ordinary text.
func (cfg Config) headerSecrets() (secrets []string) {
	header, _ := ParseHeaders(cfg.Headers)
	for name, values := range header {
		inName := func(word string) bool { return strings.Contains(strings.ToLower(name), word) }
		if !slices.ContainsFunc([]string{"auth", "key", "token", "secret", "password", "cookie"}, inName) {
			continue
		}
		for _, value := range values {
			withoutScheme := value[strings.LastIndex(value, " ")+1:]
			secrets = append(secrets, secret.Likely(withoutScheme)...)
		}
	}
	return secrets
}
