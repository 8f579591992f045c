package cloud

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	googleScope = "https://www.googleapis.com/auth/cloud-platform"
	// googleTimeout bounds a request for a token, which the library does not tie to the request that needs it.
	googleTimeout = 30 * time.Second
)

// Vertex sends requests for Claude to Google's Vertex AI. Their URL must name the project and the location.
type Vertex struct {
	Next  http.RoundTripper
	Model string

	credentials lazy[*google.Credentials]
}

// RoundTrip implements http.RoundTripper.
func (v *Vertex) RoundTrip(original *http.Request) (*http.Response, error) {
	request, _, err := asCloudRequest(original, "vertex-2023-10-16", "model")
	if err != nil {
		return nil, err
	}
	location := strings.TrimSuffix(request.URL.Path, messagesPath)
	request.URL.Path = location + "/publishers/anthropic/models/" + v.Model + ":streamRawPredict"
	token, err := v.token()
	if err != nil {
		return nil, googleFailure(err)
	}
	token.SetAuthHeader(request)
	return Send(v.Next, request, token.AccessToken)
}

func (v *Vertex) token() (*oauth2.Token, error) {
	credentials, err := v.credentials.get(func() (*google.Credentials, error) {
		client := &http.Client{Timeout: googleTimeout}
		return google.FindDefaultCredentials(context.WithValue(context.Background(), oauth2.HTTPClient, client),
			googleScope)
	})
	if err != nil {
		return nil, err
	}
	return credentials.TokenSource.Token()
}

// googleFailure takes a token that could not be fetched for an outage, unless the token service refused it. The library
// reports a network's error only as text.
func googleFailure(err error) error {
	status := 0
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status = refused.Response.StatusCode
	} else if strings.Contains(err.Error(), "cannot fetch token") {
		status = http.StatusServiceUnavailable
	}
	return signInFailure("Google Cloud", status, err)
}
