// Command demo runs the real handoff binary against stand-ins for GitHub and the model.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/task"
)

type options struct {
	binary, addr, hold      string
	tasks, firstRun, asJSON bool
	pace                    time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "handoff", "bin/handoff", "the handoff binary")
	flag.StringVar(&o.addr, "addr", "127.0.0.1:0", "where Handoff listens; port 0 is a free one")
	flag.BoolVar(&o.tasks, "tasks", true, "fill the queue with sample repositories, people and tasks")
	flag.BoolVar(&o.firstRun, "first-run", false,
		"leave Handoff unconfigured, with no tasks; -json prints what to enter")
	flag.BoolVar(&o.asJSON, "json", false, "print the addresses and tokens as a line of JSON")
	flag.StringVar(&o.hold, "hold", "",
		`keep the model from answering this scenario until "release" is read from the input`)
	flag.DurationVar(&o.pace, "pace", 80*time.Millisecond, "the pause between the pieces of a reply")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) (err error) {
	dir, err := os.MkdirTemp("", "handoff-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	fakes, err := startStandIns(dir, o)
	if err != nil {
		return err
	}
	defer fakes.close()
	handoff, err := startHandoff(ctx, o, dir, fakes)
	if err != nil {
		return err
	}
	defer handoff.stop()
	go readCommands(handoff, fakes.hold)

	err = populate(ctx, o, dir, handoff, fakes)
	if err == nil {
		<-handoff.exited
		err = errors.New("handoff serve has exited")
	}
	if ctx.Err() != nil {
		return nil // Ctrl-C is how the demo ends.
	}
	return err
}

// populate configures Handoff, prints how to sign in, and starts the sample tasks.
func populate(ctx context.Context, o options, dir string, handoff *handoffProcess, fakes *standIns) (err error) {
	fakes.github.SetWebhook(handoff.url+"/webhooks/github", fakes.webhookSecret)
	if !o.firstRun {
		if err := handoff.call(ctx, "PATCH", "/api/models", madeUpPrice, nil); err != nil {
			return err
		}
		repository := map[string]any{
			"name": sampleName, "checks": sampleChecks, "permissions": samplePermissions,
			// An empty demo is for tests of other things, which a finding or a baseline would only disturb.
			"enabled_tools": map[string]bool{task.SecondOpinion: o.tasks}, "baseline": o.tasks,
		}
		if err := handoff.call(ctx, "POST", "/api/repos", repository, nil); err != nil {
			return err
		}
	}
	var people team
	if o.tasks && !o.firstRun {
		if err := addTeamSetup(ctx, handoff, fakes); err != nil {
			return err
		}
		people, err = signInTeam(ctx, handoff, fakes)
		if err != nil {
			return err
		}
	}
	fmt.Printf("The demo is running: the real Handoff, with a scripted model and a stand-in for GitHub.\n\n"+
		"  Sign in:  %s\n  GitHub:   %s\n  Data:     %s\n\n"+
		"The link works once; Enter prints another. Ctrl-C ends the demo and removes its data.\n\n",
		handoff.signInLink, fakes.repo.URL, dir)
	if o.asJSON {
		if err := json.NewEncoder(os.Stdout).Encode(describe(handoff, fakes)); err != nil {
			return err
		}
	}
	if people == nil {
		return nil
	}
	if err := startScenarios(ctx, people[developer], fakes); err != nil {
		return err
	}
	if err := people.runBacklog(ctx, backlog()); err != nil {
		return err
	}
	return reportOutcomes(ctx, handoff)
}

// describe returns what a browser test needs in order to act as an admin, and as a person on GitHub.
func describe(handoff *handoffProcess, fakes *standIns) map[string]any {
	prompts := map[string]any{}
	for _, s := range scenarios() {
		prompts[s.key] = map[string]string{"title": s.title, "body": s.body}
	}
	return map[string]any{
		"url": handoff.url, "signInLink": handoff.signInLink, "adminToken": handoff.adminToken,
		"repository": sampleName, "scenarios": prompts,
		"model": map[string]string{"url": fakes.model.URL, "name": modeltest.Model, "key": modeltest.APIKey},
		"github": map[string]string{
			"url":             fakes.github.URL,
			"webhookSecret":   fakes.webhookSecret,
			"machineLogin":    fakes.machine.Login,
			"machineToken":    fakes.machine.Token,
			"maintainerToken": fakes.maintainer.Token,
		},
	}
}

// readCommands reads lines from standard input. "release" releases the held scenario, and any other line prints a new
// sign-in link.
func readCommands(handoff *handoffProcess, hold *modeltest.Hold) {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if input.Text() == "release" {
			hold.Release()
			continue
		}
		link, err := handoff.newSignInLink()
		if err != nil {
			fmt.Fprintln(os.Stderr, "demo:", err)
			continue
		}
		fmt.Println(link)
	}
}
