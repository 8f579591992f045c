package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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

// product is a running `handoff serve`.
type product struct {
	binary                      string
	env                         []string
	url, signInLink, adminToken string
	cancel                      context.CancelFunc
	exited                      chan struct{}
}

func startHandoff(ctx context.Context, o options, dir string, world *standIns) (*product, error) {
	p := &product{binary: o.binary, adminToken: rand.Text(), exited: make(chan struct{})}
	p.env = append(slices.DeleteFunc(os.Environ(), configuresHandoff),
		"HANDOFF_DEMO=true", "HANDOFF_DATA_DIR="+filepath.Join(dir, "data"), "HANDOFF_ADDR="+o.addr, "HANDOFF_ADMIN_TOKEN="+p.adminToken)
	if !o.firstRun {
		scripted := world.model.Config(model.Anthropic)
		p.env = append(p.env,
			"HANDOFF_MODEL_PROVIDER="+scripted.Provider, "HANDOFF_MODEL="+scripted.Model,
			"HANDOFF_MODEL_BASE_URL="+scripted.BaseURL, "HANDOFF_MODEL_API_KEY="+scripted.APIKey,
			"HANDOFF_GITHUB_URL="+world.github.URL, "HANDOFF_GITHUB_TOKEN="+world.machine.Token,
			"HANDOFF_GITHUB_WEBHOOK_SECRET="+world.webhookSecret)
	}

	ctx, p.cancel = context.WithCancel(ctx)
	serve := exec.CommandContext(ctx, p.binary, "serve")
	output, input := io.Pipe()
	serve.Env, serve.Stdout, serve.Stderr, serve.WaitDelay = p.env, input, os.Stderr, shutdownTimeout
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
			p.signInLink, p.url = match[0], match[1]
			go func() { _, _ = io.Copy(os.Stdout, output) }()
			return p, nil
		}
	}
	p.stop()
	return nil, errors.Join(errors.New("handoff serve ended before it printed a sign-in link"), lines.Err())
}

// configuresHandoff keeps real keys and data out of the demo. The choice of sandbox is about the machine, so it stays.
func configuresHandoff(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "HANDOFF_") && name != "HANDOFF_SANDBOX" || strings.HasSuffix(name, "_API_KEY")
}

func (p *product) stop() {
	p.cancel()
	<-p.exited
}

func (p *product) printSignInLink() error {
	command := exec.Command(p.binary, "login-link")
	command.Env, command.Stdout, command.Stderr = p.env, os.Stdout, os.Stderr
	return command.Run()
}

// call uses the API as any client would. A nil body sends none, and a nil answer is not decoded.
func (p *product) call(ctx context.Context, method, path string, body, answer any) error {
	var sent bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&sent).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, p.url+path, &sent)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+p.adminToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refusal, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s %s: %s", method, path, refusal)
	}
	if answer == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
