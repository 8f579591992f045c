package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	usualPage   = 30
	largestPage = 100
)

// Handler serves items as a registry, at /v0.1/servers and below. It leaves out any that Validate refuses.
func Handler(items func(context.Context) ([]Item, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Methods", "GET, OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
		w.Header().Set("Allow", "GET, HEAD, OPTIONS")
		if r.Method == http.MethodOptions {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		status, body := respond(r, items)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body)
	})
}

func refuse(status int, message string) (int, any) {
	return status, map[string]string{"error": message}
}

// respond returns the status and the body of the response to a request.
func respond(r *http.Request, load func(context.Context) ([]Item, error)) (status int, body any) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return refuse(http.StatusMethodNotAllowed, "The catalogue is read-only")
	}
	name, version, routed := route(r.URL.EscapedPath())
	if !routed {
		return refuse(http.StatusNotFound, "Not found. The slash in a server's name is written %2F")
	}
	items, err := load(r.Context())
	if errors.Is(err, ErrUnpublished) {
		return refuse(http.StatusNotFound, "The catalogue is not published")
	}
	if err != nil {
		slog.ErrorContext(r.Context(), "reading the MCP catalogue", "error", err)
		return refuse(http.StatusInternalServerError, "The catalogue could not be read")
	}
	items = catalogue(items)
	if name == "" {
		return list(items, r.URL.Query())
	}
	items = slices.DeleteFunc(items,
		func(item Item) bool { return item.Server.Name != name || !item.hasVersion(version) })
	switch {
	case len(items) == 0:
		return refuse(http.StatusNotFound, "Server not found")
	case version == "":
		return http.StatusOK, pageOf(items, "")
	}
	return http.StatusOK, items[0]
}

// route parses the escaped path, in which the slash in a server's name is still %2F.
func route(rawPath string) (name, version string, ok bool) {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(rawPath, "/"), serversPath)
	if !ok || rest == "" {
		return "", "", ok
	}
	parts := strings.Split(rest, "/")
	if len(parts) < 3 || len(parts) > 4 || parts[0] != "" || parts[2] != "versions" {
		return "", "", false
	}
	name, nameErr := url.PathUnescape(parts[1])
	version, versionErr := url.PathUnescape(strings.Join(parts[3:], ""))
	return name, version, name != "" && nameErr == nil && versionErr == nil
}

// hasVersion reports whether the item has the version. The empty version matches every item.
func (i Item) hasVersion(version string) bool {
	return version == "" || version == i.Server.Version || (version == Latest && i.Meta.Official.IsLatest)
}

// sortKey orders a listing: by name, then newest first. It is also the paging cursor, and stays valid if its item is
// removed.
type sortKey struct {
	Name, Version string
	Published     time.Time
}

func (i Item) sortKey() sortKey {
	return sortKey{i.Server.Name, i.Server.Version, i.Meta.Official.PublishedAt}
}

func (p sortKey) compare(q sortKey) int {
	return cmp.Or(cmp.Compare(p.Name, q.Name), q.Published.Compare(p.Published), cmp.Compare(q.Version, p.Version))
}

// catalogue returns the valid items, sorted. It marks one version of each server as the latest: the one that was stored
// as such, or else the newest.
func catalogue(stored []Item) []Item {
	items := slices.DeleteFunc(slices.Clone(stored), func(item Item) bool { return item.Server.Validate() != nil })
	slices.SortFunc(items, func(a, b Item) int { return a.sortKey().compare(b.sortKey()) })
	latest := map[string]int{}
	for i, item := range items {
		at, seen := latest[item.Server.Name]
		if !seen || (item.Meta.Official.IsLatest && !items[at].Meta.Official.IsLatest) {
			latest[item.Server.Name] = i
		}
	}
	for i := range items {
		official := &items[i].Meta.Official
		official.Status = cmp.Or(official.Status, Active)
		official.IsLatest = latest[items[i].Server.Name] == i
	}
	return items
}

func list(items []Item, query url.Values) (status int, body any) {
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(usualPage)))
	if err != nil || limit < 1 {
		return refuse(http.StatusBadRequest, "limit must be a number from 1")
	}
	var since time.Time
	if text := query.Get("updated_since"); text != "" && since.UnmarshalText([]byte(text)) != nil {
		return refuse(http.StatusBadRequest, "updated_since must be an RFC 3339 time")
	}
	var after sortKey
	cursor, err := base64.RawURLEncoding.DecodeString(query.Get("cursor"))
	if err != nil || (len(cursor) > 0 && json.Unmarshal(cursor, &after) != nil) {
		return refuse(http.StatusBadRequest, "cursor must be the nextCursor of an earlier page")
	}
	search := strings.ToLower(query.Get("search"))
	items = slices.DeleteFunc(items, func(item Item) bool {
		official := item.Meta.Official
		return item.sortKey().compare(after) <= 0 || !item.hasVersion(query.Get("version")) ||
			!strings.Contains(strings.ToLower(item.Server.Name), search) ||
			(official.UpdatedAt.Before(since) && official.PublishedAt.Before(since))
	})
	limit = min(limit, largestPage)
	if len(items) <= limit {
		return http.StatusOK, pageOf(items, "")
	}
	next, _ := json.Marshal(items[limit-1].sortKey())
	return http.StatusOK, pageOf(items[:limit], base64.RawURLEncoding.EncodeToString(next))
}

func pageOf(items []Item, next string) page {
	p := page{Servers: append([]Item{}, items...)}
	p.Metadata.Count = len(items)
	p.Metadata.NextCursor = next
	return p
}
