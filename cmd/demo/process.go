package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/model"
)

const shutdownTimeout = 10 * time.Second

var signInLink = regexp.MustCompile(`(http://\S+)/login\?token=\S+`)

// handoffProcess is a running `handoff serve`.
type handoffProcess struct {
	// client calls the API as the admin.
	*client
	binary                 string
	env                    []string
	signInLink, adminToken string
	cancel                 context.CancelFunc
	exited                 chan struct{}
}

func startHandoff(ctx context.Context, o options, dir string, fakes *standIns) (*handoffProcess, error) {
	p := &handoffProcess{binary: o.binary, adminToken: rand.Text(), exited: make(chan struct{})}
	p.env = append(slices.DeleteFunc(os.Environ(), configuresHandoff), "HANDOFF_DEMO=true", "HANDOFF_LOG_LEVEL=warn",
		"HANDOFF_DATA_DIR="+filepath.Join(dir, "data"), "HANDOFF_ADDR="+o.addr, "HANDOFF_ADMIN_TOKEN="+p.adminToken)
	if !o.firstRun {
		scripted := fakes.model.Config(model.Anthropic)
		p.env = append(p.env,
			"HANDOFF_MODEL_PROVIDER="+scripted.Provider, "HANDOFF_MODEL="+scripted.Model,
			"HANDOFF_MODEL_BASE_URL="+scripted.BaseURL, "HANDOFF_MODEL_API_KEY="+scripted.APIKey,
			"HANDOFF_GITHUB_URL="+fakes.github.URL, "HANDOFF_GITHUB_TOKEN="+fakes.machine.Token,
			"HANDOFF_GITHUB_WEBHOOK_SECRET="+fakes.webhookSecret)
	}

	ctx, p.cancel = context.WithCancel(ctx)
	serve := exec.CommandContext(ctx, p.binary, "serve")
	output, input := io.Pipe()
	serve.Env = p.env
	serve.Stdout = input
	serve.Stderr = os.Stderr
	serve.WaitDelay = shutdownTimeout
	serve.Cancel = func() error { return serve.Process.Signal(syscall.SIGTERM) }
	if err := serve.Start(); err != nil {
		p.cancel()
		return nil, fmt.Errorf("%w; `make demo` builds it first", err)
	}
	go func() {
		input.CloseWithError(serve.Wait())
		close(p.exited)
	}()

	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if match := signInLink.FindStringSubmatch(lines.Text()); match != nil {
			p.signInLink = match[0]
			p.client = newClient(match[1])
			p.header.Set("Authorization", "Bearer "+p.adminToken)
			go func() { _, _ = io.Copy(os.Stdout, output) }()
			return p, nil
		}
	}
	p.stop()
	return nil, errors.Join(errors.New("handoff serve ended before it printed a sign-in link"), lines.Err())
}

// configuresHandoff reports whether an environment variable must be kept from the demo, so that it uses no real keys or
// data. HANDOFF_SANDBOX is passed on, because it depends on the machine.
func configuresHandoff(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "HANDOFF_") && name != "HANDOFF_SANDBOX" || strings.HasSuffix(name, "_API_KEY")
}

func (p *handoffProcess) stop() {
	p.cancel()
	<-p.exited
}

func (p *handoffProcess) newSignInLink() (string, error) {
	command := exec.Command(p.binary, "login-link")
	command.Env = p.env
	command.Stderr = os.Stderr
	output, err := command.Output()
	return string(signInLink.Find(output)), err
}
