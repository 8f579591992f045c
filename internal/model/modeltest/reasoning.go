package modeltest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/model"
)

// thought is reasoning that a request sent back to the model.
type thought struct {
	// message is the index of the assistant's message that it belongs to.
	message         int
	text, signature string
}

// Reasoning returns the text of all the reasoning that the request sent back, oldest first.
func (r Request) Reasoning() []string {
	var texts []string
	for _, t := range r.thoughts {
		texts = append(texts, t.text)
	}
	return texts
}

// addThought attaches reasoning to the next message that is added.
func (r *Request) addThought(text, signature string) {
	r.thoughts = append(r.thoughts, thought{len(r.Messages), text, signature})
}

func hash(values ...any) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(encode(values)))) }

func (r Request) digest(protocol string) []string {
	digests := []string{hash(protocol, r.System, r.Tools)}
	for _, m := range r.Messages {
		digests = append(digests, hash(last(digests), m.Role, m.Text, m.CallID, fmt.Sprintf("%q", m.Calls)))
	}
	return digests
}

// expectReasoning records whether the reply to req has reasoning, which the next request must then send back.
func (s *Server) expectReasoning(req Request, res Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.needsReasoning[last(req.digests)] = res.Reasoning != "" && !res.Cut && !res.Truncated
}

// checkReasoning refuses reasoning that was altered. It also refuses a request whose latest tool calls come without
// their reasoning, unless the history before them has changed.
func (s *Server) checkReasoning(f format, req Request) error {
	for _, t := range req.thoughts {
		if t.signature != f.sign(req.digests[t.message], t.text) {
			return errors.New(f.wording().badReasoning)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, m := range slices.Backward(req.Messages) {
		if m.Role != model.RoleAssistant {
			continue
		}
		if len(m.Calls) > 0 && s.needsReasoning[req.digests[i]] &&
			!slices.ContainsFunc(req.thoughts, func(t thought) bool { return t.message == i }) {
			return errors.New(f.wording().missingReasoning)
		}
		break
	}
	return nil
}
