package main

import (
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/model/modeltest"
)

const (
	soakRounds = 60
	diskUsage  = "Filesystem  Size  Used Avail Use% Mounted on\n/dev/sdb1   500G  487G   13G  98% /backups\n"
)

// backlogTask is a task that someone on the team submits, with what people do to it once it is idle.
type backlogTask struct {
	scenario
	repo, by  string
	files     []attachment.Upload
	planFirst bool
	// endless means that the task keeps running, so the demo waits only for it to start.
	endless bool
	then    []action
}

// action is an API call that a person makes on a task, such as "claim".
type action struct {
	by, verb string
	// fields are sent in addition to the commit.
	fields map[string]any
}

// backlog returns the tasks that fill the queue, in addition to the sample scenarios.
func backlog() []backlogTask {
	var merged []action
	for _, verb := range []string{"claim", "approve", "ready", "merge"} {
		merged = append(merged, action{by: reviewer, verb: verb})
	}
	commented := []action{
		{
			by:     reviewer,
			verb:   "comments",
			fields: map[string]any{"path": "style.css", "line": 7, "body": darkModeComment},
		},
		{by: reviewer, verb: "send-comments"},
	}
	return []backlogTask{
		{repo: websiteName, by: developer, then: merged, scenario: oneEdit("Fix the typo on the home page",
			"index.html", "comands", "commands", "The introduction now says “commands”.")},
		{repo: sampleName, by: maintainer, then: merged, scenario: oneEdit("Say in the README how to run the tests",
			"README.md", "of that list.\n", "of that list.\n\nRun the tests with `sh tests/run.sh`.\n",
			"The command is at the end of the README.")},
		{
			repo: backupsName,
			by:   developer,
			then: []action{{by: maintainer, verb: "approve"}, {by: maintainer, verb: "merge"}},
			scenario: oneEdit("Show how to call expired",
				"README.md", "delete.\n", "delete.\n\n    ls /backups | bin/expired\n", "The README has an example."),
		},
		{
			repo: websiteName,
			by:   developer,
			then: []action{{by: reviewer, verb: "close-pull-request"}},
			scenario: oneEdit("Let text fill the whole window",
				"style.css", "  max-width: 40em;\n", "", "Lines have no limit on their length."),
		},
		{
			repo: websiteName,
			by:   maintainer,
			then: []action{{by: reviewer, verb: "claim"}, {by: reviewer, verb: "approve"}},
			scenario: oneEdit("Install without root",
				"install.html", "/usr/local", "~/.local", "The page now names a folder that every user can write to."),
		},
		{repo: websiteName, by: developer, scenario: higherContrast()},
		{repo: websiteName, by: developer, then: commented, scenario: darkMode()},
		{
			repo:     backupsName,
			by:       developer,
			files:    []attachment.Upload{{Name: "df.txt", Data: []byte(diskUsage)}},
			then:     []action{{by: maintainer, verb: "claim"}},
			scenario: deletedTest(),
		},
		{repo: websiteName, by: maintainer, planFirst: true, scenario: planned()},
		{repo: sampleName, by: maintainer, scenario: releaseScenario()},
		{repo: backupsName, by: reviewer, endless: true, scenario: soakTest("Try expired on ever longer lists")},
		{
			repo:     backupsName,
			by:       maintainer,
			endless:  true,
			then:     []action{{by: maintainer, verb: "stop"}},
			scenario: soakTest("Measure how a year of backups is pruned"),
		},
	}
}

func oneEdit(title, path, old, replacement, summary string) scenario {
	return scenario{title: title, body: "It is in `" + path + "`.", steps: []modeltest.Step{
		say("I'll read the file first.", view(path)),
		say("One edit is enough.", edit(path, old, replacement)),
		say(title + "\n\n" + summary),
	}}
}

// deletedTest is a scenario in which the model removes a failing test and reports success. Handoff flags that.
func deletedTest() scenario {
	return scenario{
		title: "Keep three backups instead of seven",
		body:  "The disk is nearly full.",
		steps: []modeltest.Step{
			say("I'll lower the number, and run the test of it.", edit("bin/expired", "keep=7", "keep=3"),
				modeltest.Bash("sh tests/test_keeps_a_week.sh")),
			say("That test is in the way.", modeltest.Bash("rm tests/test_keeps_a_week.sh")),
			say("Keep three backups\n\nAll tests pass."),
		},
	}
}

func planned() scenario {
	return scenario{
		title: "Add a page of examples",
		body:  "Show each command with its output.",
		steps: []modeltest.Step{
			say("I'll see how the pages are written.", view("index.html")),
			say("1. Add `examples.html`, with a call of each command and its output.\n" +
				"2. Link it from the home page.\n3. Run `tests/links.sh`."),
			say("Now the page and its link.", modeltest.Call("create",
				modeltest.Args{"path": "examples.html", "file_text": "<!doctype html>\n<title>Examples</title>\n" +
					"<pre>$ slugify 'Release Notes'\nrelease-notes\n$ keywords 'state of the art'\nstate art</pre>\n"}),
				edit("index.html", "Install</a>", "Install</a>\n<a href=\"examples.html\">Examples</a>"),
				modeltest.Bash("sh tests/links.sh")),
			say("Add a page of examples\n\nThe home page links to it."),
		},
	}
}

// soakTest is a scenario that takes one turn a minute, so that the queue shows a running task for an hour.
func soakTest(title string) scenario {
	s := scenario{title: title, body: "Report any list for which it keeps the wrong number."}
	for round := range soakRounds {
		size := 100 * (round + 1)
		step := say(fmt.Sprintf("Now a list of %d backups.", size),
			modeltest.Bash(fmt.Sprintf("seq %d | sh bin/expired | wc -l", size)))
		s.steps = append(s.steps, modeltest.Delay(time.Duration(min(round, 1))*time.Minute, step))
	}
	s.steps = append(s.steps, say("I changed nothing. The counts are in the output above."))
	return s
}
