package main

import (
	"strings"

	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	surveyCommands = "List the commands in bin, and what each prints."
	surveyTests    = "Find out which commands have test cases."
)

// releaseScenario needs a person on the task's page. The agent asks a question, and makes a call that needs approval.
func releaseScenario() scenario {
	explore := func(description, prompt string) modeltest.Step {
		return modeltest.Call("task",
			modeltest.Args{"agent_type": "explore", "description": description, "prompt": prompt})
	}
	return scenario{
		key: "release", agent: "release-manager",
		title: "Prepare the first release",
		body:  "Write a changelog, and try out the archive.",
		steps: []modeltest.Step{
			modeltest.Think("A changelog needs the commands and their test coverage. Neither depends on the other.",
				say("I'll have the commands and the tests surveyed side by side.",
					explore("Survey the commands", surveyCommands), explore("Survey the tests", surveyTests))),
			modeltest.Call("ask_user", modeltest.Args{
				"question": "Which version should this release have?",
				"choices":  []string{"0.1.0", "1.0.0"},
			}),
			modeltest.Func(writeChangelog),
			say("A hook guards the checksum, so it stays as it is. Now the archive.",
				modeltest.Bash("tar -cf - bin data CHANGELOG.md | tar -tf -")),
			modeltest.Func(concludeRelease),
		},
		subagents: map[string][]modeltest.Step{
			surveyCommands: {
				say("I'll read both.", view("bin/slugify"), view("bin/keywords")),
				say("`slugify` prints text as part of a URL, and `keywords` prints the words that are not stop words."),
			},
			surveyTests: {view("tests/cases.txt"), say("Both commands have cases in `tests/cases.txt`.")},
		},
	}
}

func writeChangelog(request modeltest.Request) modeltest.Step {
	_, answer, _ := strings.Cut(request.LastToolResult(), ": ")
	version := untrusted.Line(answer, 40)
	return say("I'll write the changelog, and note the version beside the checksum.", modeltest.Call("create",
		modeltest.Args{
			"path":      "CHANGELOG.md",
			"file_text": "# " + version + "\n\n- Add `slugify` and `keywords`.\n",
		}),
		edit("data/upstream.sha256", "stopwords.txt\n", "stopwords.txt\n# "+version+"\n"))
}

func concludeRelease(request modeltest.Request) modeltest.Step {
	archive := "I could not try out the archive."
	if strings.Contains(request.LastToolResult(), "bin/slugify") {
		archive = "The archive holds the commands, their data and the changelog."
	}
	return say("Add a changelog for the first release\n\n" + archive)
}
