package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	requestTimeout = 15 * time.Second
	largestAnswer  = 8 << 20
)

// Client reads an MCP registry. URL is the registry's address without /v0.1. HTTP may be nil.
type Client struct {
	URL  string
	HTTP *http.Client
}

// List returns a page of the servers whose names contain search, in their latest versions and without deleted ones.
// next is the cursor of the following page, or empty. With a limit of 0, the registry chooses the page size.
func (c Client) List(ctx context.Context, search, cursor string, limit int) (items []Item, next string, err error) {
	query := url.Values{"version": {Latest}}
	if search != "" {
		query.Set("search", search)
	}
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	if limit > 0 {
		query.Set("limit", strconv.Itoa(min(limit, largestPage)))
	}
	var answer page
	err = c.get(ctx, "?"+query.Encode(), &answer)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil, "", errors.New("the address has no MCP registry: " + serversPath + " was not found")
	case err != nil:
		return nil, "", err
	case cursor != "" && answer.Metadata.NextCursor == cursor:
		return nil, "", errors.New("the registry's next page is the same page")
	}
	for _, item := range answer.Servers {
		if item.Meta.Official.Status != Deleted {
			items = append(items, item)
		}
	}
	return items, answer.Metadata.NextCursor, nil
}

// Get returns a version of a server, or ErrNotFound. An empty version is the latest.
func (c Client) Get(ctx context.Context, name, version string) (Item, error) {
	if !validName(name) || version == "." || version == ".." {
		return Item{}, ErrNotFound
	}
	var item Item
	if err := c.get(ctx, "/"+escape(name)+"/versions/"+escape(cmp.Or(version, Latest)), &item); err != nil {
		return Item{}, err
	}
	if item.Server.Name != name {
		return Item{}, fmt.Errorf("the registry's answer does not describe %s", name)
	}
	return item, nil
}

// Lists reports whether the registry lists a server: whether its latest version is active or deprecated. An outage is
// an error.
func (c Client) Lists(ctx context.Context, name string) (bool, error) {
	item, err := c.Get(ctx, name, Latest)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	status := item.Meta.Official.Status
	return err == nil && (status == "" || status == Active || status == Deprecated), err
}

// escape is url.PathEscape, but also encodes the + that a version may contain.
func escape(segment string) string {
	return strings.ReplaceAll(url.PathEscape(segment), "+", "%2B")
}

func (c Client) get(ctx context.Context, path string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	root := strings.TrimRight(c.URL, "/")
	root = strings.TrimSuffix(strings.TrimSuffix(root, serversPath), "/v0.1")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, root+serversPath+path, nil)
	if err != nil {
		return errors.New("the registry's address is not a URL")
	}
	req.Header.Set("Accept", "application/json")
	resp, err := cmp.Or(c.HTTP, http.DefaultClient).Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // Leave out the address.
	}
	if err != nil {
		return fmt.Errorf("reaching the registry: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return ErrNotFound
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("the registry answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, largestAnswer+1))
	if len(body) > largestAnswer {
		return fmt.Errorf("the registry's answer is larger than %d MiB", largestAnswer>>20)
	}
	if err != nil {
		return fmt.Errorf("reading the registry's answer: %w", err)
	}
	if err := json.Unmarshal(body, answer); err != nil {
		return fmt.Errorf("reading the registry's answer: %w", err)
	}
	return nil
}
