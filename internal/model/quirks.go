package model

import "slices"

// quirk is a requirement that only some servers have. A client learns it from the error with which a server refuses a
// request that does not meet it.
type quirk int

const (
	// needsResponses applies to models after GPT-5.5, which cannot both reason and call tools over chat completions.
	needsResponses quirk = iota
	// DeepSeek requires reasoning, and Gemini a signature, on every call in the history, even one that another model
	// made.
	needsReasoning
	needsSignature
	// needsReplyToResults applies to Mistral, which takes no user message straight after a tool's result.
	needsReplyToResults
	// needsNewLimitName applies to OpenAI's reasoning models, which take max_completion_tokens and not max_tokens.
	needsNewLimitName
	// needsPlainSchemas applies to Gemini, which knows only a part of JSON Schema.
	needsPlainSchemas
	// noSummaries applies to models that do not reason, and to organizations that OpenAI has not verified.
	noSummaries
	noEncryption
	noAdaptiveThinking
	noDeferredTools
	noCacheMarks
	// noImagesInResults applies to the Responses API of llama.cpp.
	noImagesInResults
)

// complaints holds phrases, in lower case, from the errors that reveal each quirk.
var complaints = map[quirk][]string{
	needsResponses:      {"use /v1/responses", "in v1/responses", "set reasoning_effort to 'none'"},
	needsReasoning:      {"must be passed back"},
	needsSignature:      {"missing a thought_signature"},
	needsReplyToResults: {"role 'user' after role 'tool'"},
	needsNewLimitName:   {"use 'max_completion_tokens'"},
	needsPlainSchemas:   {"function_declarations", "functiondeclaration"},
	noSummaries:         {"reasoning.summary"},
	noEncryption:        {"encrypted content is not supported"},
	noAdaptiveThinking:  {"adaptive"},
	noDeferredTools:     {"defer_loading", "tool_reference"},
	noCacheMarks:        {"cache_control"},
	noImagesInResults:   {"output of tool call should be"},
}

func (c conversation) has(q quirk) bool { return slices.Contains(c.quirks, q) }

// unmetQuirk returns the quirk that a rejection reveals, if the request did not already meet it.
func (p protocol) unmetQuirk(sent conversation, r *rejection) (quirk, bool) {
	for _, q := range p.quirks {
		if !sent.has(q) && r.mentions(complaints[q]...) {
			return q, true
		}
	}
	return 0, false
}
