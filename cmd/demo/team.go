package main

import (
	"context"
	"net/url"

	"github.com/handoff/handoff/internal/github/githubtest"
)

const (
	maintainer = "demo-maintainer"
	reviewer   = "demo-reviewer"
	developer  = "demo-developer"
)

// team holds each person's signed-in browser, by login.
type team map[string]*client

// signInTeam has the admin create the GitHub App, and signs everyone in through it. That uses up the admin's sign-in
// link, so it makes a new one.
func signInTeam(ctx context.Context, handoff *handoffProcess, fakes *standIns) (team, error) {
	admin := newClient(handoff.url)
	home, err := admin.submit(ctx, handoff.signInLink, nil)
	if err != nil {
		return nil, err
	}
	admin.header.Set("X-CSRF-Token", home.field("csrf"))
	if err := createApp(ctx, admin, fakes.github); err != nil {
		return nil, err
	}
	people := team{}
	for _, login := range []string{maintainer, reviewer, developer} {
		people[login], err = signInWithGitHub(ctx, handoff.url, fakes.github, login)
		if err != nil {
			return nil, err
		}
		if err := grantPlainGit(ctx, admin, login); err != nil {
			return nil, err
		}
	}
	handoff.signInLink, err = handoff.newSignInLink()
	return people, err
}

func createApp(ctx context.Context, admin *client, github *githubtest.Server) error {
	form, err := admin.submit(ctx, admin.url+"/settings/github-app",
		url.Values{"url": {github.URL}, "name": {"Handoff demo"}})
	if err != nil {
		return err
	}
	back, err := github.SubmitManifest(form.find(`action="(http[^"]*)"`), []byte(form.field("manifest")))
	if err != nil {
		return err
	}
	_, err = admin.open(ctx, back)
	return err
}

func signInWithGitHub(ctx context.Context, address string, github *githubtest.Server, login string) (*client, error) {
	person := newClient(address)
	consent, err := person.open(ctx, address+"/login/github")
	if err != nil {
		return nil, err
	}
	back, err := github.Authorize(githubtest.User{Login: login}, consent.address)
	if err != nil {
		return nil, err
	}
	home, err := person.open(ctx, back)
	person.header.Set("X-CSRF-Token", home.field("csrf"))
	return person, err
}

// grantPlainGit gives a person write access to the plain git repository, where GitHub's permissions do not apply.
func grantPlainGit(ctx context.Context, admin *client, login string) error {
	people, err := admin.open(ctx, admin.url+"/settings/people")
	if err != nil {
		return err
	}
	id := people.find(`(?s)@` + login + ` on GitHub.*?name="id" value="([^"]*)"`)
	_, err = admin.submit(ctx, people.address+"?do=access", url.Values{"id": {id}, "role:" + backupsName: {"write"}})
	return err
}
