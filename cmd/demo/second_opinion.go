package main

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

const (
	// firstLookMarker and laterLookMarker open the second opinion's messages. They are longer than any scenario's
	// title, which those messages quote, so the scripted model prefers them.
	firstLookMarker = "Review this change, which a coding agent made for the request below."
	laterLookMarker = "You reviewed this change before, and its author has revised it since."

	// faultyLine is in the diff of the scenario "fix", and finding is what the second opinion says of it.
	faultyLine = "tr -cs 'a-z0-9"
	finding    = "Accented letters are now dropped like punctuation. I ran slugify 'Café Zürich', " +
		"which prints caf-z-rich. The old code kept those letters."
	answerToFinding = "The finding is right, and I have left it open. Accented letters could be kept, or written " +
		"as cafe-zurich. Either choice decides the addresses of pages, so a person should make it."
)

func hasFinding(message string) bool { return strings.Contains(message, finding) }

// awaitsAnswerToFinding reports whether the finding has come since the model last replied. A notice may follow it.
func awaitsAnswerToFinding(request modeltest.Request) bool {
	for _, message := range slices.Backward(request.Messages) {
		if message.Role != model.RoleUser {
			return false
		}
		if hasFinding(message.Text) {
			return true
		}
	}
	return false
}

// scriptSecondOpinion has the reviewer find nothing, except one fault in the scenario "fix" if findsFault is set.
func scriptSecondOpinion(server *modeltest.Server, findsFault bool) {
	submit := func(findings ...modeltest.Args) modeltest.Step {
		return modeltest.Call("submit_review", modeltest.Args{
			"findings": append([]modeltest.Args{}, findings...),
			"earlier":  []modeltest.Args{{"id": 1, "fixed": false}},
		})
	}
	read := func(request modeltest.Request) modeltest.Step {
		if !findsFault || !strings.Contains(request.Prompt(), faultyLine) {
			return submit()
		}
		return say("The new pattern keeps only a to z and digits. I'll try other letters.",
			modeltest.Bash("sh bin/slugify 'Café Zürich'"))
	}
	server.Script(firstLookMarker, modeltest.Func(read),
		submit(modeltest.Args{"kind": "bug", "path": "bin/slugify", "line": 5, "reason": finding}))
	server.Script(laterLookMarker, submit())
}
