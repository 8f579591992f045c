package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/thread"
)

const (
	// maxReplies is how long a conversation can get before the scripted model has no step for it.
	maxReplies = 500
	// revisionMarker is in the message that Handoff sends after a failed check.
	revisionMarker = "these checks failed on it"
	// resumeMarker is in the notice that Handoff sends after waiting for a person.
	resumeMarker = "Your workspace was "
	// baseMarker is in the notice that the base has moved, as it does when the backlog's tasks are merged.
	baseMarker = "The base branch has moved"
	// attachmentMarker is in the notice that says where a message's files are.
	attachmentMarker = "The attachments are saved outside"
	// planMarker is in the notice that a plan was approved.
	planMarker = "Your plan is approved"
	// reviewMarker is the review comment that the model has steps for in the scenario "fix".
	reviewMarker = "Add a case with digits"

	// offScript is the model's reply to anything that it has no steps for.
	offScript = "This is the demo, and its model is scripted: it replays a few fixed tasks, " +
		"and cannot act on anything else.\n\n" +
		"For real work, start Handoff with `make run` and give it a model."
)

// scenario is a sample task, with the model's scripted replies.
type scenario struct {
	key, title, body string
	// asIssue starts it by assigning an issue, instead of through the API.
	asIssue bool
	// agent names the agent profile that runs the task.
	agent string
	steps []modeltest.Step
	// subagents holds each sub-agent's steps, by its prompt.
	subagents map[string][]modeltest.Step
}

func (s scenario) prompt() string { return s.title + "\n\n" + s.body }

// script plays the steps as long as the only messages after the prompt are ones that the script expects. After any
// other message, the model replies that it is scripted.
func script(steps []modeltest.Step) []modeltest.Step {
	play := modeltest.Func(func(request modeltest.Request) modeltest.Step {
		unforeseen := func(message string) bool {
			markers := []string{
				revisionMarker, resumeMarker, baseMarker, planMarker, reviewMarker, darkModeComment, lessonMarker,
				attachmentMarker,
			}
			return !slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(message, marker) })
		}
		if awaitsAnswerToFinding(request) {
			return modeltest.Say(answerToFinding)
		}
		messages := request.UserMessages()[1:]
		others := slices.DeleteFunc(slices.Clone(messages), hasFinding)
		step := request.Step - (len(messages) - len(others)) // The answer to a finding is not one of the steps.
		if step >= len(steps) || slices.ContainsFunc(others, unforeseen) {
			return modeltest.Say(offScript)
		}
		return steps[step]
	})
	return slices.Repeat([]modeltest.Step{play}, maxReplies)
}

func say(text string, calls ...modeltest.Step) modeltest.Step {
	return modeltest.Together(append([]modeltest.Step{modeltest.Say(text)}, calls...)...)
}

func view(path string) modeltest.Step { return modeltest.Call("view", modeltest.Args{"path": path}) }

func edit(path, old, replacement string) modeltest.Step {
	return modeltest.Call("edit", modeltest.Args{"path": path, "old_str": old, "new_str": replacement})
}

func addCase(line string) modeltest.Step {
	return edit("tests/cases.txt", "state art\n", "state art\n"+line+"\n")
}

// answerThread replies in the thread that has the comment. It does nothing if that came in an ordinary message.
func answerThread(comment, reply string) modeltest.Step {
	heading := regexp.MustCompile(`(?s).*Thread (\d+), on .*` + regexp.QuoteMeta(comment))
	return modeltest.Func(func(request modeltest.Request) modeltest.Step {
		match := heading.FindStringSubmatch(strings.Join(request.UserMessages(), "\n"))
		if match == nil {
			return modeltest.Together()
		}
		return modeltest.Call(thread.ReplyTool, modeltest.Args{"thread": json.Number(match[1]), "reply": reply})
	})
}

func scenarios() []scenario { return append(unattendedScenarios(), releaseScenario(), quoteScenario()) }

// quoteScenario repeats the rest of its prompt as Markdown, in a file and in a command's output, to show how pages
// display an agent's text.
func quoteScenario() scenario {
	const title = "Quote this text"
	quote := func(request modeltest.Request) modeltest.Step {
		_, text, _ := strings.Cut(request.Prompt(), title)
		if request.Step > 0 {
			return say("Add the quotation" + text)
		}
		return say(text, modeltest.Call("create", modeltest.Args{"path": "quotation.html", "file_text": text}),
			modeltest.Bash("cat quotation.html"))
	}
	return scenario{key: "quote", title: title, steps: []modeltest.Step{modeltest.Func(quote), modeltest.Func(quote)}}
}

// unattendedScenarios returns the scenarios that the demo starts by itself.
func unattendedScenarios() []scenario {
	runTests := modeltest.Bash("sh tests/run.sh")
	return []scenario{
		{
			key:     "fix",
			asIssue: true,
			title:   "slugify leaves punctuation in its output",
			body: "`slugify 'Hello, World!'` prints `hello,-world!`, which is no use in a URL. It should print " +
				"`hello-world`.",
			steps: []modeltest.Step{
				say("I'll read the command and its test cases first.", view("bin/slugify"), view("tests/cases.txt")),
				say("Only spaces are replaced. I'll add the reported case, to see it fail before I change anything.",
					addCase("slugify|Hello, World!|hello-world"), runTests),
				say("It fails as reported. Every run of other characters should become one hyphen, with none left "+
					"at either end.",
					edit("bin/slugify", "\ttr ' ' '-'", "\ttr -cs 'a-z0-9\\n' '-' |\n\tsed 's/^-//; s/-$//'"),
					runTests),
				say("Drop punctuation from slugs\n\n" +
					"`slugify` replaced only spaces. It now turns each run of characters other than letters and " +
					"digits into one hyphen, and trims hyphens from both ends. The reported input is a new test case."),
				say("I'll add a case that shows digits being kept.", addCase("slugify|Route 66|route-66"), runTests,
					answerThread(reviewMarker, "I added `Route 66`, which becomes `route-66`.")),
				say("Drop punctuation from slugs\n\nEach run of characters other than letters and digits becomes " +
					"one hyphen. Test cases cover punctuation and digits."),
			},
		},
		{
			key:   "revise",
			title: "Add an initials command",
			body:  "`initials 'portable network graphics'` should print `PNG`.",
			steps: []modeltest.Step{
				say("I'll look at an existing command, to write the new one in the same way.", view("bin/keywords")),
				say("Now the command and a test case.",
					modeltest.Call("create", modeltest.Args{"path": "bin/initials", "file_text": "#!/bin/sh\n" +
						"# Prints the first letter of each word of its argument, in capitals.\n" +
						"printf '%s\\n' \"$1\" | tr -s ' ' '\\n' | cut -c1 | tr 'a-z' 'A-Z' | paste -sd '\\0' -\n"}),
					addCase("initials|portable network graphics|PNG"),
					modeltest.Bash("chmod +x bin/initials && sh tests/run.sh")),
				say("Add an initials command\n\nIt prints the first letter of each word in capitals, and has a " +
					"test case."),
				say("The docs check wants every command in the README's table, and I left the new one out.", edit(
					"README.md", "| `keywords TEXT`",
					"| `initials TEXT` | The first letter of each word |\n| `keywords TEXT`",
				),
					modeltest.Bash("sh tests/docs.sh")),
				say("Describe initials in the README\n\nThe docs check requires a row for each command."),
			},
		},
		{
			key:   "escalate",
			title: "Treat “an” as a stop word",
			body:  "`keywords 'an open door'` should print `open door`.",
			steps: []modeltest.Step{
				say("The stop words are in a data file, so I'll add the word there, with a test case.", edit(
					"data/stopwords.txt", "to\n", "to\nan\n",
				),
					addCase("keywords|an open door|open door"), runTests),
				say("Add “an” to the stop words\n\n`keywords` now leaves it out, and a test case shows that."),
				say("The list no longer matches its checksum. If the current release has the word, it would be in "+
					"sorted order, so I'll try that.",
					modeltest.Bash(
						"sort -o data/stopwords.txt data/stopwords.txt && sha256sum --check data/upstream.sha256",
					),
					view("README.md")),
				say("Keep the stop words sorted\n\n" +
					"The checksum still differs. It comes with each release of the shared list, so rewriting it " +
					"would only defeat the check. Someone needs to release the list with “an”, or decide to fork it."),
			},
		},
	}
}
