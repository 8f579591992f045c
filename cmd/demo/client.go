package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

// client calls Handoff over HTTP, as a user's program or browser would.
type client struct {
	url    string
	header http.Header
	http   http.Client
}

func newClient(address string) *client {
	jar, _ := cookiejar.New(nil) // It never fails.
	return &client{url: address, header: http.Header{}, http: http.Client{Jar: jar}}
}

// call makes an API request. It sends no body if body is nil, and decodes the response into answer unless that is nil.
func (c *client) call(ctx context.Context, method, path string, body, answer any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	got, err := c.send(ctx, method, c.url+path, "application/json", &sent)
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal([]byte(got.text), answer)
}

func (c *client) open(ctx context.Context, address string) (page, error) {
	return c.send(ctx, "GET", address, "", nil)
}

func (c *client) submit(ctx context.Context, address string, form url.Values) (page, error) {
	return c.send(ctx, "POST", address, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
}

func (c *client) send(ctx context.Context, method, address, contentType string, body io.Reader) (page, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return page{}, err
	}
	request.Header = c.header.Clone()
	request.Header.Set("Content-Type", contentType)
	response, err := c.http.Do(request)
	if err != nil {
		return page{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return page{}, fmt.Errorf("%s %s: %s", method, request.URL.Path, text)
	}
	return page{address: response.Request.URL.String(), text: string(text)}, err
}

// page is a response's body, with its URL after any redirects.
type page struct{ address, text string }

// find returns the first group of the pattern's first match in the page, or "".
func (p page) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(p.text); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

func (p page) field(name string) string { return p.find(`name="` + name + `" value="([^"]*)"`) }
