package main

import (
	"crypto/rand"
	"embed"
	"io/fs"
	"strings"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
)

const sampleName = "demo/textkit"

//go:embed all:sample all:other
var sample embed.FS

var sampleChecks = []task.Check{
	{Name: "tests", Run: "sh tests/run.sh"},
	{Name: "docs", Run: "sh tests/docs.sh"},
	{Name: "shared list", Run: "sha256sum --check data/upstream.sha256"},
}

var samplePermissions = task.Permissions{Ask: []string{"shell(tar)"}}

// standIns is the stand-in for GitHub and the scripted model.
type standIns struct {
	github              *githubtest.Server
	repo                *githubtest.Repo
	machine, maintainer githubtest.User
	webhookSecret       string
	model               *modeltest.Server
	hold                *modeltest.Hold
}

func startStandIns(dir string, o options) (_ *standIns, err error) {
	fakes := &standIns{webhookSecret: rand.Text(), hold: modeltest.NewHold()}
	fakes.model, err = modeltest.Start(modeltest.Options{Pace: o.pace})
	if err != nil {
		return nil, err
	}
	fakes.model.Script("", script(nil)...)
	scriptSecondOpinion(fakes.model, o.tasks && !o.firstRun)
	for _, c := range backlog() {
		fakes.model.Script(c.title, script(c.steps)...)
	}
	for _, s := range scenarios() {
		steps := script(s.steps)
		if s.key == o.hold {
			steps[0] = fakes.hold.Then(steps[0])
		}
		fakes.model.Script(s.title, steps...)
		for prompt, steps := range s.subagents {
			fakes.model.Script(prompt, script(steps)...)
		}
	}
	fakes.github, err = githubtest.Start(dir)
	if err != nil {
		fakes.model.Close()
		return nil, err
	}
	fakes.machine = fakes.github.AddUser("handoff-bot")
	fakes.maintainer = fakes.github.AddUser(maintainer)
	fakes.repo, err = fakes.addRepository(sampleName, "sample")
	if err != nil {
		fakes.close()
		return nil, err
	}
	return fakes, nil
}

func (w *standIns) addRepository(name, folder string) (*githubtest.Repo, error) {
	files := map[string]string{}
	err := fs.WalkDir(sample, folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sample.ReadFile(path)
		files[strings.TrimPrefix(path, folder+"/")] = string(content)
		return err
	})
	if err != nil {
		return nil, err
	}
	return w.github.AddRepo(githubtest.RepoConfig{Name: name, Files: files, Access: map[string]githubtest.Permission{
		w.machine.Login: githubtest.Write,
		maintainer:      githubtest.Admin,
		reviewer:        githubtest.Write,
		developer:       githubtest.Write,
	}})
}

func (w *standIns) close() {
	w.github.Close()
	w.model.Close()
}
