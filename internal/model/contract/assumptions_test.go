package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	// opening starts every conversation.
	opening    = "Hello. "
	shortLimit = 16
	// largestWindow is more than any hosted model reads, so that a request of this size is refused and not billed.
	largestWindow = 2_200_000
)

var assumptions = map[string]func(server){
	"a reply streams and is counted":      server.streams,
	"a tool is called and answered":       server.callsTools,
	"an agent's history is accepted":      server.takesHistory,
	"an effort is accepted":               server.takesEffort,
	"a wrong key needs a person":          server.rejectsKey,
	"an unknown model needs a person":     server.rejectsModel,
	"an overflow is recognised":           server.overflows,
	"the output limit is recognised":      server.truncates,
	"an image in a message is seen":       server.seesMessage,
	"an image in a tool's result is seen": server.seesResult,
	"a conversation is read from a cache": server.caches,
}

// server is the model under test. A method may change its copy of the configuration.
type server struct {
	*testing.T
	cfg model.Config
}

func (s server) client() model.Client {
	client, err := model.New(s.cfg)
	require.NoError(s, err)
	return client
}

func (s server) ask(req model.Request) (model.Reply, error) {
	return s.client().Complete(s.Context(), req, nil)
}

func (s server) mustAsk(req model.Request) model.Reply {
	reply, err := s.ask(req)
	require.NoError(s, err)
	return reply
}

func question(text string) model.Request {
	return model.Request{System: "Be brief.", Messages: []model.Message{{Role: model.RoleUser, Text: opening + text}}}
}

// afterCalls returns a conversation in which the model has called a tool once for each result.
func afterCalls(text string, results ...model.Message) model.Request {
	req := question(text)
	req.Tools = []model.Tool{{
		Name:        "view",
		Description: "Show a file.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`),
	}}
	reply := model.Message{Role: model.RoleAssistant}
	for _, result := range results {
		call := model.ToolCall{ID: result.CallID, Name: "view", Arguments: json.RawMessage(`{"path":"a"}`)}
		reply.Calls = append(reply.Calls, call)
	}
	req.Messages = append(append(req.Messages, reply), results...)
	return req
}

func (s server) streams() {
	var streamed strings.Builder
	reply, err := s.client().Complete(s.Context(), question("What is the capital of France?"),
		func(text string) { streamed.WriteString(text) })
	require.NoError(s, err)
	assert.NotEmpty(s, reply.Text)
	assert.Equal(s, reply.Text, streamed.String())
	assert.False(s, reply.Truncated)
	assert.Positive(s, reply.Usage.Prompt())
	assert.Positive(s, reply.Usage.Output)
}

func (s server) callsTools() { require.NoError(s, model.Probe(s.Context(), s.client())) }

func (s server) takesHistory() {
	req := afterCalls("Look at my files.",
		model.Message{Role: model.RoleTool, CallID: "call00001", Text: "日本語 <b> & \x1b[0m"},
		model.Message{Role: model.RoleTool, CallID: "call00002", Failed: true})
	req.Messages = append(req.Messages,
		model.Message{Role: model.RoleUser, Text: "Stop looking."},
		model.Message{Role: model.RoleUser, Text: "What is the capital of France?"})
	req.NoCalls = true
	assert.Positive(s, s.mustAsk(req).Usage.Output)
}

func (s server) takesEffort() {
	s.cfg.Effort = "low"
	assert.NotEmpty(s, s.mustAsk(question("What is the capital of France?")).Text)
}

func (s server) rejectsKey() {
	if s.cfg.APIKey == "" {
		s.Skip("the server was given no key")
	}
	s.cfg.APIKey = "not-a-real-key"
	_, err := s.ask(question(""))
	require.Error(s, err)
	assert.Equal(s, fault.Deterministic, fault.Of(err).Kind, err)
	assert.NotContains(s, err.Error(), s.cfg.APIKey)
}

func (s server) rejectsModel() {
	s.cfg.Model = "no-such-model"
	_, err := s.ask(question("What is the capital of France?"))
	if err == nil {
		s.Skip("the server answers to any name")
	}
	assert.Equal(s, fault.Deterministic, fault.Of(err).Kind, err)
}

func (s server) overflows() {
	s.mustAsk(question("What is the capital of France?")) // This loads the model.
	window := model.ServerWindow(s.Context(), s.client())
	s.Logf("the server tells of a window of %d tokens", window)
	reply, err := s.ask(question(strings.Repeat(" word", cmp.Or(window, largestWindow)+100)))
	if err == nil && window > 0 {
		assert.LessOrEqual(s, reply.Usage.Prompt(), int64(window), "a server that cuts requests tells its true window")
		return
	}
	require.ErrorIs(s, err, model.ErrContextFull)
}

func (s server) truncates() {
	s.cfg.MaxOutputTokens = shortLimit
	req := question("Write a long story about a lighthouse, in five chapters.")
	req.System = ""
	assert.True(s, s.mustAsk(req).Truncated)
}

func (s server) redSquare() []model.Image {
	if !s.cfg.SeesImages() {
		s.Skip("the model sees no images")
	}
	var encoded bytes.Buffer
	square := image.NewPaletted(image.Rect(0, 0, 64, 64), color.Palette{color.RGBA{R: 255, A: 255}})
	require.NoError(s, png.Encode(&encoded, square))
	return []model.Image{{MIME: "image/png", Data: encoded.Bytes()}}
}

func (s server) expectRed(req model.Request) {
	reply, err := s.ask(req)
	if err != nil && s.cfg.Images != model.ImagesOn && strings.Contains(strings.ToLower(err.Error()), "image") {
		s.Skipf("the server takes no images: %v", err)
	}
	require.NoError(s, err)
	assert.Contains(s, strings.ToLower(reply.Text), "red")
}

func (s server) seesMessage() {
	req := question("What colour is this picture?")
	req.Messages[0].Images = s.redSquare()
	s.expectRed(req)
}

func (s server) seesResult() {
	result := model.Message{Role: model.RoleTool, CallID: "call00001", Text: "A picture.", Images: s.redSquare()}
	s.expectRed(afterCalls("What colour is the picture in the file a?", result))
}

func (s server) caches() {
	// Hosted models cache only requests of some thousands of tokens.
	sentences := min(s.cfg.Window()/40, 700)
	req := question(strings.Repeat("The sea is wide and deep. ", sentences) + "What is the capital of France?")
	reply := s.mustAsk(req)
	req.Messages = append(req.Messages,
		model.Message{Role: model.RoleAssistant, Text: reply.Text, Reasoning: reply.Reasoning},
		model.Message{Role: model.RoleUser, Text: "And of Spain?"})
	next := s.mustAsk(req)
	assert.Positive(s, next.Usage.CacheRead)
	assert.Greater(s, next.Usage.Prompt(), reply.Usage.Prompt())
}
