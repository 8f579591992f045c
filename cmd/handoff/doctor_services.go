package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/jobs"
)

// patient is the installation that the doctor examines. A server may be running on it, so nothing is written there.
type patient struct {
	config
	// settings is nil if no database could be opened, not even the stand-in.
	settings *settings.Settings
	// standIn is the directory of an empty database, by which the environment's settings are tested without the real one.
	standIn string
}

func (p *patient) open(ctx context.Context) finding {
	const fix = "Run this as the server's user, with its HANDOFF_DATA_DIR, HANDOFF_DATABASE_URL and HANDOFF_SECRET_KEY, and check that the database is up."
	name := "PostgreSQL"
	if p.databaseURL == "" {
		name = "SQLite at " + p.database()
	}
	result := healthy("database", name+" answers, and the secret key fits it")
	db, err := p.openToRead(ctx)
	if errors.Is(err, store.ErrNotFound) {
		result = doubtful("database", name+" is not set up yet",
			"Start the server, which does that. If it has run before: "+fix)
	} else if err != nil {
		result = broken("database", err, fix)
	}
	if err := writable(p.DataDir); err != nil {
		result = broken("database", err, "Set HANDOFF_DATA_DIR to a directory that the server's user can write to.")
	}
	if err != nil {
		db, err = p.openStandIn(ctx)
		if err != nil {
			return result
		}
	}
	p.settings = &settings.Settings{Env: p.Env, Store: db}
	return result
}

func (p *patient) openStandIn(ctx context.Context) (db *store.Store, err error) {
	p.standIn, err = os.MkdirTemp("", "handoff-doctor-")
	if err != nil {
		return nil, err
	}
	n, err := openNode(ctx, config{Env: settings.Env{DataDir: p.standIn}})
	if err != nil {
		return nil, err
	}
	return n.Store, nil
}

func (p *patient) close() {
	if p.settings != nil {
		_ = p.settings.Store.Close()
	}
	if p.standIn != "" {
		_ = os.RemoveAll(p.standIn)
	}
}

// writable reports whether a directory can be written to, or else created.
func writable(dir string) error {
	err := unix.Access(dir+"/.", unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return writable(filepath.Dir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing to %s: %w", dir, err)
	}
	return nil
}

func skipped(name string) finding {
	return finding{Name: name, Status: "skipped", Message: "its settings are in the database"}
}

func (p *patient) examineModels(ctx context.Context) finding {
	const fix = "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or the HANDOFF_MODEL_* variables, or add a model in Settings."
	if p.settings == nil {
		return skipped("model")
	}
	models, err := p.settings.Models(ctx)
	if err != nil || len(models) == 0 {
		return broken("model", cmp.Or(err, settings.ErrNoModel), fix)
	}
	var answers []string
	var failures []error
	for _, m := range models {
		client, err := model.New(m.Config)
		if err == nil {
			err = model.Probe(ctx, client)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.Model, err))
		} else {
			answers = append(answers, m.Model+" answers")
		}
	}
	if len(failures) > 0 {
		result := broken("model", errors.Join(failures...),
			"Check the model's address, name and key, and that this machine can reach it.")
		result.Details = answers
		return result
	}
	return healthy("model", strings.Join(answers, "; "))
}

func (p *patient) examineGitHub(ctx context.Context) finding {
	const fix = "Check GitHub's address and the credentials, in Settings or the HANDOFF_GITHUB_* variables, and that this machine can reach it."
	if p.settings == nil {
		return skipped("github")
	}
	client, err := p.settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) {
		return doubtful("github", "not connected, so only plain git repositories work",
			"Connect GitHub in Settings, or set HANDOFF_GITHUB_TOKEN.")
	} else if err != nil {
		return broken("github", err, fix)
	}
	selves, err := client.Selves(ctx)
	if err != nil {
		return broken("github", err, fix)
	}
	var names []string
	for _, self := range selves {
		role := "the machine user "
		if self.Bot {
			role = "the App "
		}
		names = append(names, role+self.Login)
	}
	return healthy("github", client.WebURL()+" knows "+strings.Join(names, " and "))
}

func (p *patient) examineQueue(ctx context.Context) finding {
	broker, err := jobs.OpenBroker(ctx, p.redisURL)
	if err != nil {
		return broken("queue", err, "Check HANDOFF_REDIS_URL, and that Redis is up.")
	}
	defer broker.Close()
	working := "the embedded queue starts"
	if p.redisURL != "" {
		working = "Redis answers"
	}
	var workers []store.Worker
	if p.settings != nil {
		workers, err = p.settings.Store.Workers(ctx)
		if err != nil {
			return broken("queue", fmt.Errorf("listing the workers: %w", err), "Check the database.")
		}
	}
	for _, worker := range workers {
		if worker.Problem != "" {
			return broken("queue", fmt.Errorf("the worker %s can start no task: %s", worker.ID, worker.Problem),
				"Run handoff doctor where that worker runs.")
		}
	}
	if len(workers) == 0 {
		return doubtful("queue", working+", but no worker is running", "Start handoff serve or handoff worker.")
	}
	return healthy("queue", working+", with "+task.Count(len(workers), "worker"))
}
