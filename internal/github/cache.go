package github

import (
	"bytes"
	"cmp"
	"container/list"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// The cache's bounds, in bytes.
const (
	cacheSize     = 32 << 20
	largestCached = 2 << 20
	entryOverhead = 512
)

// cache makes reads conditional, since a 304 costs no quota. It never answers without asking GitHub.
type cache struct {
	mu      sync.Mutex
	room    int
	entries map[string]*list.Element
	// recent holds *cached, the last used first.
	recent list.List
}

type cached struct {
	key    string
	header http.Header
	body   []byte
}

func (e *cached) size() int { return len(e.key) + len(e.body) + entryOverhead }

func newCache(size int) *cache { return &cache{room: size, entries: map[string]*list.Element{}} }

// roundTrip may add a header to req. It keeps each credential's answers apart.
func (c *cache) roundTrip(req *http.Request, credentialName string) (*http.Response, error) {
	if req.Method != http.MethodGet || credentialName == "" {
		return connections.RoundTrip(req)
	}
	key := credentialName + "\n" + req.Header.Get("Accept") + "\n" + req.URL.String()
	known := c.get(key)
	if known != nil {
		req.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	resp, err := connections.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode == http.StatusNotModified && known != nil:
		return known.revive(resp), nil
	case resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		return c.keep(key, resp)
	}
	return resp, nil
}

// revive turns a 304 into the answer that it stands for, under its own fresh headers.
func (e *cached) revive(resp *http.Response) *http.Response {
	_ = resp.Body.Close()
	header := e.header.Clone()
	maps.Copy(header, resp.Header)
	resp.StatusCode = http.StatusOK
	resp.Status = "200 OK"
	resp.Header = header
	resp.Body = io.NopCloser(bytes.NewReader(e.body))
	resp.ContentLength = int64(len(e.body))
	return resp
}

func (c *cache) keep(key string, resp *http.Response) (*http.Response, error) {
	body, err := io.ReadAll(io.LimitReader(resp.Body, largestCached+1))
	if err != nil {
		_ = resp.Body.Close()
		return nil, err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), resp.Body), resp.Body}
	if len(body) <= largestCached && !isFullLastPage(resp, body) {
		entry := &cached{key: key, header: http.Header{}, body: bytes.Clone(body)}
		for _, name := range []string{"Etag", "Link", "Content-Type"} {
			if values := resp.Header[name]; values != nil {
				entry.header[name] = values
			}
		}
		c.put(entry)
	}
	return resp, nil
}

// isFullLastPage finds the page that keeps its ETag when the listing grows, and so would hide the next one.
func isFullLastPage(resp *http.Response, body []byte) bool {
	size, _ := strconv.Atoi(resp.Request.URL.Query().Get("per_page"))
	var items []json.RawMessage
	return !strings.Contains(resp.Header.Get("Link"), `rel="next"`) && bytes.HasPrefix(body, []byte("[")) &&
		json.Unmarshal(body, &items) == nil && len(items) >= cmp.Or(size, DefaultPageSize)
}

func (c *cache) get(key string) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cached)
}

func (c *cache) put(entry *cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries[entry.key]; old != nil {
		c.remove(old)
	}
	c.entries[entry.key] = c.recent.PushFront(entry)
	c.room -= entry.size()
	for c.room < 0 {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cached)
	delete(c.entries, entry.key)
	c.room += entry.size()
}
