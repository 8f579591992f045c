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

// cache keeps responses with their ETags and makes reads conditional, because a 304 does not count against the rate
// limit. It never responds without asking GitHub.
type cache struct {
	mu        sync.Mutex
	freeBytes int
	entries   map[string]*list.Element
	// recent holds *cacheEntry values, most recently used first.
	recent list.List
}

type cacheEntry struct {
	key    string
	header http.Header
	body   []byte
}

func (e *cacheEntry) size() int { return len(e.key) + len(e.body) + entryOverhead }

func newCache(size int) *cache { return &cache{freeBytes: size, entries: map[string]*list.Element{}} }

// roundTrip sends req, and adds If-None-Match to it if a response is cached. Each credential has its own entries.
func (c *cache) roundTrip(req *http.Request, credentialName string) (*http.Response, error) {
	if req.Method != http.MethodGet || credentialName == "" || req.Header.Get("Cache-Control") == "no-store" {
		return connections.RoundTrip(req)
	}
	key := credentialName + "\n" + req.Header.Get("Accept") + "\n" + req.URL.String()
	entry := c.get(key)
	if entry != nil {
		req.Header.Set("If-None-Match", entry.header.Get("ETag"))
	}
	resp, err := connections.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode == http.StatusNotModified && entry != nil:
		return entry.replay(resp), nil
	case resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != "":
		return c.keep(key, resp)
	}
	return resp, nil
}

// replay turns a 304 into the cached 200. The 304's headers, which are fresher, override the cached ones.
func (e *cacheEntry) replay(resp *http.Response) *http.Response {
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

// keep caches a response if it is small enough, and returns it with its body still readable.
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
		entry := &cacheEntry{key: key, header: http.Header{}, body: bytes.Clone(body)}
		for _, name := range []string{"Etag", "Link", "Content-Type"} {
			if values := resp.Header[name]; values != nil {
				entry.header[name] = values
			}
		}
		c.put(entry)
	}
	return resp, nil
}

// isFullLastPage reports whether a response is the last page of a listing and is full. Such a page must not be cached:
// when the listing grows, its ETag stays the same, so the cached Link header would hide the new page.
func isFullLastPage(resp *http.Response, body []byte) bool {
	size, _ := strconv.Atoi(resp.Request.URL.Query().Get("per_page"))
	var items []json.RawMessage
	hasNext := strings.Contains(resp.Header.Get("Link"), `rel="next"`)
	if hasNext || !bytes.HasPrefix(body, []byte("[")) {
		return false
	}
	return json.Unmarshal(body, &items) == nil && len(items) >= cmp.Or(size, DefaultPageSize)
}

func (c *cache) get(key string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cacheEntry)
}

func (c *cache) put(entry *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries[entry.key]; old != nil {
		c.remove(old)
	}
	c.entries[entry.key] = c.recent.PushFront(entry)
	c.freeBytes -= entry.size()
	for c.freeBytes < 0 {
		c.remove(c.recent.Back())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*cacheEntry)
	delete(c.entries, entry.key)
	c.freeBytes += entry.size()
}
