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
	world, err := startStandIns(dir, o)
	if err != nil {
		return err
	}
	defer world.close()
	handoff, err := startHandoff(ctx, o, dir, world)
	if err != nil {
		return err
	}
	defer handoff.stop()
	go obeyInput(handoff, world.hold)

	err = present(ctx, o, dir, handoff, world)
	if err == nil {
		<-handoff.exited
		err = errors.New("handoff serve has exited")
	}
	if ctx.Err() != nil {
		return nil // Ctrl-C is how the demo ends.
	}
	return err
}

func present(ctx context.Context, o options, dir string, handoff *product, world *standIns) (err error) {
	world.github.SetWebhook(handoff.url+"/webhooks/github", world.webhookSecret)
	if !o.firstRun {
		if err := handoff.call(ctx, "PATCH", "/api/models", madeUpPrice, nil); err != nil {
			return err
		}
		repository := map[string]any{"name": sampleName, "checks": sampleChecks, "permissions": samplePermissions}
		if err := handoff.call(ctx, "POST", "/api/repos", repository, nil); err != nil {
			return err
		}
	}
	var people team
	if o.tasks && !o.firstRun {
		if err := furnish(ctx, handoff, world); err != nil {
			return err
		}
		people, err = gatherTeam(ctx, handoff, world)
		if err != nil {
			return err
		}
	}
	fmt.Printf("The demo is running: the real Handoff, with a scripted model and a stand-in for GitHub.\n\n"+
		"  Sign in:  %s\n  GitHub:   %s\n  Data:     %s\n\n"+
		"The link works once; Enter prints another. Ctrl-C ends the demo and removes its data.\n\n",
		handoff.signInLink, world.repo.URL, dir)
	if o.asJSON {
		if err := json.NewEncoder(os.Stdout).Encode(describe(handoff, world)); err != nil {
			return err
		}
	}
	if people == nil {
		return nil
	}
	if err := startScenarios(ctx, people[developer], world); err != nil {
		return err
	}
	if err := people.workThrough(ctx, backlog()); err != nil {
		return err
	}
	return reportOutcomes(ctx, handoff)
}

// describe gives a browser test what it needs to act as an admin, and as a person on GitHub.
func describe(handoff *product, world *standIns) map[string]any {
	prompts := map[string]any{}
	for _, s := range scenarios() {
		prompts[s.key] = map[string]string{"title": s.title, "body": s.body}
	}
	return map[string]any{
		"url": handoff.url, "signInLink": handoff.signInLink, "adminToken": handoff.adminToken,
		"repository": sampleName, "scenarios": prompts,
		"model": map[string]string{"url": world.model.URL, "name": modeltest.Model, "key": modeltest.APIKey},
		"github": map[string]string{
			"url":             world.github.URL,
			"webhookSecret":   world.webhookSecret,
			"machineLogin":    world.machine.Login,
			"machineToken":    world.machine.Token,
			"maintainerToken": world.maintainer.Token,
		},
	}
}

func obeyInput(handoff *product, hold *modeltest.Hold) {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if input.Text() == "release" {
			hold.Release()
		} else if link, err := handoff.newSignInLink(); err != nil {
			fmt.Fprintln(os.Stderr, "demo:", err)
		} else {
			fmt.Println(link)
		}
	}
}
