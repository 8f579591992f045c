package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	listTimeout  = 3 * time.Second
	maxListBytes = 1 << 20
)

// ServerWindow returns the context window that a self-hosted server has given the client's model, or zero if the server
// does not tell. Call it after a reply, because Ollama tells only of a model that it has loaded. It asks only once.
func ServerWindow(ctx context.Context, of Client) int {
	if f, ok := of.(*follower); ok {
		of = f.latest.Load().client
	}
	c, ok := of.(*client)
	if !ok || !c.cfg.SelfHosted() {
		return 0
	}
	c.askWindow.Do(func() {
		window := c.readWindow(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.window = window
	})
	return c.window
}

// modelList is the answer to /v1/models, or to Ollama's /api/ps.
type modelList struct {
	Data []struct {
		ID string
		// MaxLength is vLLM's, and Meta is llama.cpp's.
		MaxLength int `json:"max_model_len"`
		Meta      struct {
			Window int `json:"n_ctx"`
		}
	}
	Models []struct {
		Name   string
		Window int `json:"context_length"`
	}
}

func (e *endpoint) readWindow(ctx context.Context) int {
	end := strings.LastIndex(e.url, "/v1/")
	if end < 0 {
		return 0
	}
	root := e.url[:end]
	offered := e.list(ctx, root+"/v1/models").Data
	for _, m := range offered {
		window := cmp.Or(m.MaxLength, m.Meta.Window)
		// llama.cpp with one model answers to any name.
		if window > 0 && (m.ID == e.cfg.Model || len(offered) == 1) {
			return window
		}
	}
	for _, m := range e.list(ctx, root+"/api/ps").Models {
		if strings.EqualFold(m.Name, e.cfg.Model) || strings.EqualFold(m.Name, e.cfg.Model+":latest") {
			return max(0, m.Window)
		}
	}
	return 0
}

// list fetches a list of models. It is empty if anything goes wrong, since most servers have no such list.
func (e *endpoint) list(ctx context.Context, url string) (list modelList) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return list
	}
	request.Header = e.header.Clone()
	res, err := e.send(request)
	if err != nil {
		return list
	}
	defer res.Body.Close()
	_ = json.NewDecoder(io.LimitReader(res.Body, maxListBytes)).Decode(&list)
	return list
}

// SelfHosted reports whether the server is none of the known providers'.
func (cfg Config) SelfHosted() bool { return cfg.seller() == "" && cfg.Cloud == "" }
