package main

import (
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

const fixDataDir = "Set HANDOFF_DATA_DIR to a directory that the server's user can write to."

// installation is what `handoff doctor` checks. A server may be running on it, so the checks change nothing in it.
type installation struct {
	config
	// settings is nil if no database could be opened, not even a temporary one.
	settings *settings.Settings
	// tempDir holds an empty database if the real one cannot be opened. The settings in the environment can then still
	// be checked.
	tempDir string
}

// open opens the database for the other checks, and returns the finding about the database itself.
func (inst *installation) open(ctx context.Context) finding {
	const fix = "Run this as the server's user, with its HANDOFF_DATA_DIR, HANDOFF_DATABASE_URL and " +
		"HANDOFF_SECRET_KEY, and check that the database is up."
	name := "PostgreSQL"
	if inst.databaseURL == "" {
		name = "SQLite at " + inst.database()
	}
	result := okFinding("database", name+" answers, and the secret key fits it")
	db, err := inst.openToRead(ctx)
	if errors.Is(err, store.ErrNotFound) {
		result = warningFinding("database", name+" is not set up yet",
			"Start the server, which does that. If it has run before: "+fix)
	} else if err != nil {
		result = failedFinding("database", err, fix)
	}
	if err := writable(inst.DataDir); err != nil {
		result = failedFinding("database", err, fixDataDir)
	}
	if err != nil {
		db, err = inst.openTempDatabase(ctx)
		if err != nil {
			return result
		}
	}
	inst.settings = &settings.Settings{Env: inst.Env, Store: db}
	return result
}

func (inst *installation) openTempDatabase(ctx context.Context) (db *store.Store, err error) {
	inst.tempDir, err = os.MkdirTemp("", "handoff-doctor-")
	if err != nil {
		return nil, err
	}
	n, err := openNode(ctx, config{Env: settings.Env{DataDir: inst.tempDir}})
	if err != nil {
		return nil, err
	}
	return n.Store, nil
}

func (inst *installation) close() {
	if inst.settings != nil {
		_ = inst.settings.Store.Close()
	}
	if inst.tempDir != "" {
		_ = os.RemoveAll(inst.tempDir)
	}
}

// nearestDir returns a directory, or if that does not exist yet, the one in which it would be created.
func nearestDir(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return nearestDir(filepath.Dir(dir))
	}
	return dir
}

// writable reports whether a directory can be written to, or else created.
func writable(dir string) error {
	dir = nearestDir(dir)
	if err := unix.Access(dir+"/.", unix.W_OK); err != nil {
		return fmt.Errorf("writing to %s: %w", dir, err)
	}
	return nil
}

func skippedFinding(name string) finding {
	return finding{Name: name, Status: "skipped", Message: "its settings are in the database"}
}

func (inst *installation) checkModels(ctx context.Context) finding {
	const fix = "Set ANTHROPIC_API_KEY, OPENAI_API_KEY or the HANDOFF_MODEL_* variables, or add a model in Settings."
	if inst.settings == nil {
		return skippedFinding("model")
	}
	models, err := inst.settings.Models(ctx)
	if err != nil {
		return failedFinding("model", err, fix)
	}
	if len(models) == 0 {
		return failedFinding("model", settings.ErrNoModel, fix)
	}
	var answers []string
	var failures []error
	for _, m := range models {
		if err := probeModel(ctx, m.Config); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.Model, err))
		} else {
			answers = append(answers, m.Model+" answers")
		}
	}
	if len(failures) > 0 {
		result := failedFinding("model", errors.Join(failures...),
			"Check the model's address, name and key, and that this machine can reach it.")
		result.Details = answers
		return result
	}
	return okFinding("model", strings.Join(answers, "; "))
}

func probeModel(ctx context.Context, config model.Config) error {
	client, err := model.New(config)
	if err != nil {
		return err
	}
	return model.Probe(ctx, client)
}

func (inst *installation) checkGitHub(ctx context.Context) finding {
	const fix = "Check GitHub's address and the credentials, in Settings or the HANDOFF_GITHUB_* variables, " +
		"and that this machine can reach it."
	if inst.settings == nil {
		return skippedFinding("github")
	}
	client, err := inst.settings.GitHubClient(ctx)
	if errors.Is(err, settings.ErrNoGitHub) {
		return warningFinding("github", "not connected, so only plain git repositories work",
			"Connect GitHub in Settings, or set HANDOFF_GITHUB_TOKEN.")
	}
	if err != nil {
		return failedFinding("github", err, fix)
	}
	selves, err := client.Selves(ctx)
	if err != nil {
		return failedFinding("github", err, fix)
	}
	var names []string
	for _, self := range selves {
		role := "the machine user "
		if self.Bot {
			role = "the App "
		}
		names = append(names, role+self.Login)
	}
	return okFinding("github", client.WebURL()+" knows "+strings.Join(names, " and "))
}

func (inst *installation) checkQueue(ctx context.Context) finding {
	broker, err := jobs.OpenBroker(ctx, inst.redisURL)
	if err != nil {
		return failedFinding("queue", err, "Check HANDOFF_REDIS_URL, and that Redis is up.")
	}
	defer broker.Close()
	working := "the embedded queue starts"
	if inst.redisURL != "" {
		working = "Redis answers"
	}
	var workers []store.Worker
	if inst.settings != nil {
		workers, err = inst.settings.Store.Workers(ctx)
		if err != nil {
			return failedFinding("queue", fmt.Errorf("listing the workers: %w", err), "Check the database.")
		}
	}
	for _, worker := range workers {
		if worker.Problem != "" {
			return failedFinding("queue", fmt.Errorf("the worker %s can start no task: %s", worker.ID, worker.Problem),
				"Run handoff doctor where that worker runs.")
		}
	}
	if len(workers) == 0 {
		return warningFinding("queue", working+", but no worker is running", "Start handoff serve or handoff worker.")
	}
	return okFinding("queue", working+", with "+task.Count(len(workers), "worker"))
}
