// Package osv looks up advisories on a server that has the API of osv.dev.
package osv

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

	"golang.org/x/sync/errgroup"

	"github.com/handoff/handoff/internal/dependency"
	"github.com/handoff/handoff/internal/dependency/lockfile"
)

const (
	// batchSize is the API's limit.
	batchSize        = 1000
	parallelQueries  = 8
	maxResponseBytes = 32 << 20
)

// A redirect would send the packages' names to a server that no admin has named.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Server is an OSV server. URL is its address without /v1.
type Server struct{ URL string }

type packageName struct {
	Name      string             `json:"name"`
	Ecosystem lockfile.Ecosystem `json:"ecosystem"`
}

type query struct {
	Package   packageName `json:"package"`
	Version   string      `json:"version,omitempty"`
	PageToken string      `json:"page_token,omitempty"`
}

type page struct {
	Records []record `json:"vulns"`
	Next    string   `json:"next_page_token"`
}

func queryFor(p lockfile.Package) query {
	return query{Package: packageName{p.Name, p.Ecosystem}, Version: p.Version}
}

// Advisories is a dependency.Source.
func (s Server) Advisories(ctx context.Context, packages []lockfile.Package) ([]dependency.Advisory, error) {
	affected, err := s.affected(ctx, packages)
	if err != nil {
		return nil, err
	}
	found := make([][]dependency.Advisory, len(affected))
	var group errgroup.Group
	group.SetLimit(parallelQueries)
	for i, p := range affected {
		group.Go(func() error {
			records, err := s.records(ctx, p)
			found[i] = advisoriesIn(records, p)
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(found...), err
}

// affected returns the packages that have any advisory. A batch's answer has only the advisories' IDs.
func (s Server) affected(ctx context.Context, packages []lockfile.Package) (affected []lockfile.Package, _ error) {
	for batch := range slices.Chunk(packages, batchSize) {
		var queries []query
		for _, p := range batch {
			queries = append(queries, queryFor(p))
		}
		var answer struct{ Results []page }
		if err := s.post(ctx, "/v1/querybatch", map[string]any{"queries": queries}, &answer); err != nil {
			return nil, err
		}
		if len(answer.Results) != len(batch) {
			return nil, fmt.Errorf("the OSV server answered %d of %d queries", len(answer.Results), len(batch))
		}
		for i, result := range answer.Results {
			if len(result.Records) > 0 || result.Next != "" {
				affected = append(affected, batch[i])
			}
		}
	}
	return affected, nil
}

func (s Server) records(ctx context.Context, p lockfile.Package) (records []record, _ error) {
	for next := queryFor(p); ; {
		var answer page
		if err := s.post(ctx, "/v1/query", next, &answer); err != nil {
			return records, err
		}
		records = append(records, answer.Records...)
		if answer.Next == "" {
			return records, nil
		}
		next.PageToken = answer.Next
	}
}

func (s Server) post(ctx context.Context, path string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return errors.New("the OSV server's address is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err // The address may hold a credential.
		}
		return fmt.Errorf("reaching the OSV server: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the OSV server answered with status %d", response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxResponseBytes)).Decode(result); err != nil {
		return fmt.Errorf("reading the OSV server's answer: %w", err)
	}
	return nil
}
