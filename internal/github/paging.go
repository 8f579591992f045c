package github

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"strconv"

	gh "github.com/google/go-github/v62/github"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// The number of items in a page of a listing, as GitHub sets it.
const (
	DefaultPageSize = 30
	MaxPageSize     = 100
)

// allPages collects a listing by following its Link headers.
func allPages[T any](fetch func(gh.ListOptions) ([]T, *gh.Response, error)) ([]T, error) {
	var all []T
	page := gh.ListOptions{Page: 1, PerPage: MaxPageSize}
	for {
		items, resp, err := fetch(page)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if resp.NextPage <= page.Page {
			return all, nil
		}
		page.Page = resp.NextPage
	}
}

// listAs is allPages for a path below the repository, with the items decoded as T.
func listAs[T any](ctx context.Context, r repoClient, path string, filter url.Values) ([]T, error) {
	return listFrom[T](ctx, r.api, "repos/"+r.String()+path, filter)
}

// listFrom is listAs for a path relative to the API's root.
func listFrom[T any](ctx context.Context, api *gh.Client, path string, filter url.Values) ([]T, error) {
	after := "" // GitHub refuses a late page of issues without the cursor that it linked to.
	return allPages(func(page gh.ListOptions) (items []T, resp *gh.Response, err error) {
		query := url.Values{"page": {strconv.Itoa(page.Page)}, "per_page": {strconv.Itoa(page.PerPage)}}
		maps.Copy(query, filter)
		if after != "" {
			query.Set("after", after)
		}
		resp, err = call(ctx, api, http.MethodGet, path+"?"+query.Encode(), nil, &items)
		if err == nil {
			after = nextCursor(resp)
		}
		return items, resp, err
	})
}

func convert[T, U any](items []T, from func(T) U) []U {
	var converted []U
	for _, item := range items {
		converted = append(converted, from(item))
	}
	return converted
}

var nextLink = lazyregexp.New(`<([^>]*)>; *rel="next"`)

// nextCursor returns the cursor in a response's link to the next page, or "".
func nextCursor(resp *gh.Response) string {
	link := nextLink.FindStringSubmatch(resp.Header.Get("Link"))
	if link == nil {
		return ""
	}
	address, err := url.Parse(link[1])
	if err != nil {
		return ""
	}
	return address.Query().Get("after")
}
