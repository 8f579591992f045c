package lfs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	batchSize        = 100
	maxBatchResponse = 8 << 20
)

// httpClient's timeout covers the transfer of one whole file.
var httpClient = &http.Client{Timeout: 30 * time.Minute}

// Open returns the content of a file to upload, or an error if there is none.
type Open func(Pointer) (io.ReadCloser, error)

// Client talks to the LFS server of a repository that git reaches over HTTPS.
type Client struct {
	// Repository is the address that git uses. User and Token are sent to its host only.
	Repository  *url.URL
	User, Token string
}

// Download brings files into a directory. After an error, the files that arrived are kept.
func (c Client) Download(ctx context.Context, files []Pointer, into Dir) error {
	return c.batches(ctx, Batch{Operation: "download"}, files, func(o Object) error {
		action, ok := o.Actions["download"]
		if !ok {
			return fmt.Errorf("the server does not have the large file %.12s", o.OID)
		}
		request, err := c.request(ctx, http.MethodGet, action, nil)
		if err != nil {
			return err
		}
		return send(request, func(body io.Reader) error { return into.Put(o.Pointer, body) })
	})
}

// Upload sends the files that the server lacks. It is safe to repeat.
func (c Client) Upload(ctx context.Context, branch string, files []Pointer, open Open) error {
	return c.batches(ctx, Batch{Operation: "upload", Ref: &Ref{"refs/heads/" + branch}}, files, func(o Object) error {
		if o.Error != nil {
			return refusal(c.Repository.Host, *o.Error)
		}
		upload, isWanted := o.Actions["upload"]
		if !isWanted {
			return nil
		}
		if err := c.put(ctx, upload, o.Pointer, open); err != nil {
			return err
		}
		if verify, ok := o.Actions["verify"]; ok {
			return c.post(ctx, verify, o.Pointer, func(io.Reader) error { return nil })
		}
		return nil
	})
}

func (c Client) put(ctx context.Context, upload Action, p Pointer, open Open) error {
	content, err := open(p)
	if err != nil {
		return err
	}
	defer content.Close()
	request, err := c.request(ctx, http.MethodPut, upload, content)
	if err != nil {
		return err
	}
	request.ContentLength = p.Size
	if request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	return send(request, func(io.Reader) error { return nil })
}

// batches asks the server about the files, and calls transfer with its answer for each.
func (c Client) batches(ctx context.Context, question Batch, files []Pointer, transfer func(Object) error) error {
	address := *c.Repository
	address.User = nil
	address.Path = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), ".git") + ".git/info/lfs/objects/batch"
	var failures []error
	for batch := range slices.Chunk(files, batchSize) {
		question.Objects = nil
		for _, p := range batch {
			question.Objects = append(question.Objects, Object{Pointer: p})
		}
		var answer Batch
		decode := func(body io.Reader) error {
			return json.NewDecoder(io.LimitReader(body, maxBatchResponse)).Decode(&answer)
		}
		if err := c.post(ctx, Action{Href: address.String()}, question, decode); err != nil {
			return err
		}
		for _, p := range batch {
			object := Object{Error: &Problem{Code: http.StatusBadGateway, Message: "its answer left out a file"}}
			if i := slices.IndexFunc(answer.Objects, func(o Object) bool { return o.OID == p.OID }); i >= 0 {
				object = answer.Objects[i]
			}
			object.Pointer = p
			failures = append(failures, transfer(object))
		}
	}
	return errors.Join(failures...)
}

func (c Client) post(ctx context.Context, to Action, body any, read func(io.Reader) error) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := c.request(ctx, http.MethodPost, to, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", MediaType)
	request.Header.Set("Content-Type", MediaType)
	return send(request, read)
}

func (c Client) request(ctx context.Context, method string, to Action, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.Href, body)
	if err != nil {
		return nil, errors.New("the server gave a large file an address that is not one")
	}
	// An address with a query carries its own credential, and a storage service refuses a second one.
	isOurs := request.URL.Scheme == c.Repository.Scheme && request.URL.Host == c.Repository.Host
	if c.Token != "" && isOurs && request.URL.RawQuery == "" {
		request.SetBasicAuth(c.User, c.Token)
	}
	for name, value := range to.Header {
		request.Header.Set(name, value)
	}
	return request, nil
}

// send names only the host in its errors, because a transfer's address carries a credential.
func send(request *http.Request, read func(io.Reader) error) error {
	response, err := httpClient.Do(request)
	if err != nil {
		return fault.Outage(fault.GitServer, fmt.Errorf("reaching %s: %w", request.URL.Host, errors.Unwrap(err)))
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return read(response.Body)
	}
	var problem Problem
	_ = json.NewDecoder(io.LimitReader(response.Body, maxBatchResponse)).Decode(&problem) // The message is optional.
	problem.Code = response.StatusCode
	return refusal(request.URL.Host, problem)
}

// refusal returns a server's problem as an error, which is permanent unless trying again may help.
func refusal(host string, p Problem) error {
	text := fmt.Sprintf("the Git LFS server at %s answered %d %s", host, p.Code, http.StatusText(p.Code))
	if p.Message != "" {
		text += ": " + untrusted.Line(p.Message, 300)
	}
	switch p.Code {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fault.Outage(fault.GitServer, errors.New(text))
	}
	return fault.Permanent("Check that the repository has Git LFS, with room to spare, or tell the agent to leave "+
		"the file out.", "%s", text)
}
