package main

import (
	"os/exec"
	"slices"

	"github.com/handoff/handoff/internal/model/modeltest"
)

const (
	// darkModeComment is the reviewer's comment on a line of the scenario darkMode.
	darkModeComment = "Our grey is hard to read on black. Give every colour a value for each mode, with light-dark()."
	// lessonMarker is in Handoff's reminder to store what a review has taught.
	lessonMarker = "call store_memory with it"

	serveWebsite = "python3 -m http.server 8000 --bind 127.0.0.1 >/dev/null 2>&1 &\n" +
		"for try in $(seq 100); do (: </dev/tcp/127.0.0.1/8000) 2>/dev/null && break; sleep 0.1; done"
)

// knownFact is in the website's memory from the start, so that its tasks are given it.
var knownFact = map[string]any{
	"fact":      "Every page links style.css, and has no styles of its own.",
	"citations": []string{"index.html:4"},
}

// higherContrast shows the page before and after its change, if this machine can serve and open it.
func higherContrast() scenario {
	const summary = "Text is now dark grey instead of light grey."
	s := oneEdit("Raise the contrast of body text", "style.css", "#999", "#333", summary)
	if !hasAny("python3") || !hasAny("chromium", "chromium-browser", "google-chrome") {
		return s
	}
	browse := func(tool string, arguments modeltest.Args) modeltest.Step {
		return modeltest.Call("playwright-browser_"+tool, arguments)
	}
	open := browse("navigate", modeltest.Args{"url": "http://localhost:8000/"})
	shoot := func(name string) modeltest.Step { return browse("take_screenshot", modeltest.Args{"filename": name}) }
	s.steps = []modeltest.Step{
		say("I'll read the styles, and see the page as it is.", view("style.css"), modeltest.Bash(serveWebsite),
			modeltest.Call("load_tools", modeltest.Args{"server": "playwright"})),
		modeltest.Together(browse("resize", modeltest.Args{"width": 400, "height": 180}), open, shoot("before.png")),
		say("The text is faint. One edit is enough.", edit("style.css", "#999", "#333"), open, shoot("after.png")),
		say(s.title + "\n\n" + summary + "\n\n![Before](before.png) ![After](after.png)"),
	}
	return s
}

func hasAny(programs ...string) bool {
	return slices.ContainsFunc(programs, func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	})
}

// darkMode gets a comment on a line. The agent answers in the thread, and proposes the lesson as a fact.
func darkMode() scenario {
	s := oneEdit("Follow the reader's dark mode", "style.css", "body {",
		":root {\n  color-scheme: light dark;\n}\n\nbody {", "The browser now picks the background.")
	s.steps = append(s.steps,
		say("The text needs a colour for each mode.", edit("style.css", "#999", "light-dark(#666, #ccc)"),
			answerThread(darkModeComment, "The text is now `#666` on white, and `#ccc` on black."),
			modeltest.Call("store_memory", modeltest.Args{
				"fact":      "Every colour in style.css has a value for each mode, written with light-dark().",
				"citations": []string{"style.css:7"},
			})),
		say(s.title+"\n\nThe browser now picks the background, and the text has a colour for each mode."))
	return s
}
