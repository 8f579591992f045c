package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/images"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/web"
)

// config is the server's environment. docs/reference/configuration.md describes each variable.
type config struct {
	settings.Env
	preparedBytes           int64
	images                  images.Store
	limits                  sandbox.Limits
	taskLimits              task.Resources
	labels                  store.Labels
	addr                    string
	databaseURL, redisURL   string
	secretKey, adminToken   string
	sandbox                 sandbox.Mode
	concurrency             int
	caps                    store.Caps
	pollInterval, leaseTerm time.Duration
	checksDeadline          time.Duration
	retention               time.Duration
	demo                    bool
	metricsAddr             string
	log                     logConfig
	requests                web.Limits
}

// variables reads environment variables, and collects the problems with their values.
type variables struct {
	lookup   func(string) string
	problems []error
}

func (e *variables) text(name string) string { return strings.TrimSpace(e.lookup(name)) }

func (e *variables) require(ok bool, name, what string) {
	if !ok {
		e.problems = append(e.problems, fmt.Errorf("%s must be %s", name, what))
	}
}

func (e *variables) gibibytes(name, otherwise string) int64 {
	amount, err := strconv.ParseFloat(cmp.Or(e.text(name), otherwise), 64)
	e.require(err == nil && amount >= 0 && amount < 1e9, name, "a number of GiB, such as 20")
	return int64(amount * (1 << 30))
}

func (e *variables) duration(name, fallback string, least time.Duration) time.Duration {
	value, err := time.ParseDuration(cmp.Or(e.text(name), fallback))
	e.require(err == nil && value >= least, name, fmt.Sprintf("a duration of at least %v, such as %s", least, fallback))
	return value
}

func (e *variables) limit(name string) int {
	most, err := strconv.Atoi(cmp.Or(e.text(name), "0"))
	e.require(err == nil && most >= 0, name, "a whole number, or 0 for no limit")
	return most
}

func (e *variables) retention() time.Duration {
	days, err := strconv.ParseFloat(cmp.Or(e.text("HANDOFF_REWIND_DAYS"), "30"), 64)
	e.require(err == nil && days > 0 && days <= 36500, "HANDOFF_REWIND_DAYS",
		"a number of days above 0 and at most 36500, such as 30")
	return time.Duration(days * float64(24*time.Hour))
}

// pollInterval returns 0 if polling is switched off.
func (e *variables) pollInterval() time.Duration {
	const name = "HANDOFF_GITHUB_POLL_INTERVAL"
	if interval, err := time.ParseDuration(e.text(name)); err == nil && interval == 0 {
		return 0
	}
	return e.duration(name, defaultPollInterval.String(), 10*time.Millisecond)
}

// signingKey returns the absolute path of the key that signs commits, or "" if there is none.
func (e *variables) signingKey() string {
	const name = "HANDOFF_SIGNING_KEY_FILE"
	if e.text(name) == "" {
		return ""
	}
	path, _ := filepath.Abs(e.text(name))
	// Given an empty passphrase, ssh-keygen fails for a key that has one.
	err := exec.Command("ssh-keygen", "-y", "-P", "", "-f", path).Run()
	e.require(err == nil, name,
		"the file of a private SSH key that has no passphrase and mode 600, and ssh-keygen must be installed")
	return path
}

func (e *variables) workerLabels() (labels store.Labels) {
	for label := range strings.SplitSeq(strings.ToLower(e.text("HANDOFF_WORKER_LABELS")), ",") {
		label = strings.TrimSpace(label)
		if label != "" {
			labels = append(labels, label)
		}
	}
	return labels
}

// loadConfig reads the configuration, and reports every bad variable in one error.
func loadConfig(lookup func(string) string) (config, error) {
	env := &variables{lookup: lookup}
	c := config{
		Env: settings.Env{
			PublicURL:     strings.TrimRight(env.text("HANDOFF_PUBLIC_URL"), "/"),
			EnterpriseOrg: env.text("HANDOFF_ENTERPRISE_ORG"),
			GitHub: settings.GitHub{
				URL:           strings.TrimRight(env.text("HANDOFF_GITHUB_URL"), "/"),
				Token:         env.text("HANDOFF_GITHUB_TOKEN"),
				WebhookSecret: env.text("HANDOFF_GITHUB_WEBHOOK_SECRET"),
			},
		},
		addr:           cmp.Or(env.text("HANDOFF_ADDR"), "127.0.0.1:8080"),
		databaseURL:    env.text("HANDOFF_DATABASE_URL"),
		redisURL:       env.text("HANDOFF_REDIS_URL"),
		secretKey:      env.text("HANDOFF_SECRET_KEY"),
		adminToken:     env.adminToken(),
		sandbox:        sandbox.Mode(strings.ToLower(cmp.Or(env.text("HANDOFF_SANDBOX"), string(sandbox.Bubblewrap)))),
		checksDeadline: env.duration("HANDOFF_CHECKS_DEADLINE", "1h", time.Second),
		leaseTerm:      env.duration("HANDOFF_LEASE_TERM", "15s", time.Second),
		demo:           env.text("HANDOFF_DEMO") == "true",
	}

	c.RetryBackoff = env.duration("HANDOFF_RETRY_BACKOFF", "3s", 10*time.Millisecond)
	c.OutageDeadline = env.duration("HANDOFF_OUTAGE_DEADLINE", "3h", time.Second)
	c.ActionsURL = strings.TrimRight(env.text("HANDOFF_ACTIONS_URL"), "/")
	c.OSVURL = env.osvURL()
	c.SharedRepositories = strings.Fields(strings.ReplaceAll(env.text("HANDOFF_SHARED_REPOSITORIES"), ",", " "))
	c.pollInterval = env.pollInterval()
	var err error
	c.SigningKey = env.signingKey()
	c.concurrency, err = strconv.Atoi(cmp.Or(env.text("HANDOFF_CONCURRENCY"), strconv.Itoa(defaultConcurrency())))
	env.require(err == nil && c.concurrency > 0, "HANDOFF_CONCURRENCY", "a whole number above 0")
	c.caps = store.Caps{
		PerRepository: env.limit("HANDOFF_SESSIONS_PER_REPOSITORY"),
		PerPerson:     env.limit("HANDOFF_SESSIONS_PER_PERSON"),
	}
	c.retention = env.retention()
	c.log = env.logging()
	c.requests = env.requestLimits()
	c.metricsAddr = env.text("HANDOFF_METRICS_ADDR")
	_, _, err = net.SplitHostPort(c.metricsAddr)
	env.require(c.metricsAddr == "" || err == nil, "HANDOFF_METRICS_ADDR", "host:port, such as 127.0.0.1:9464")
	c.preparedBytes = env.gibibytes("HANDOFF_PREPARED_GIB", "20")
	c.limits.MemoryBytes = uint64(env.gibibytes("HANDOFF_SANDBOX_MEMORY_GIB", "0"))
	c.limits.Processes, err = strconv.ParseUint(cmp.Or(env.text("HANDOFF_SANDBOX_PROCESSES"), "4096"), 10, 32)
	env.require(err == nil, "HANDOFF_SANDBOX_PROCESSES", "a whole number, or 0 for no limit")
	c.labels = env.workerLabels()
	env.require(c.ActionsURL == "" || isOrigin(c.ActionsURL) && git.CheckURL(c.ActionsURL) == nil,
		"HANDOFF_ACTIONS_URL", "an address such as https://github.com")
	_, _, err = net.SplitHostPort(c.addr)
	env.require(err == nil, "HANDOFF_ADDR", "host:port, such as 127.0.0.1:8080")
	env.require(c.PublicURL == "" || isOrigin(c.PublicURL), "HANDOFF_PUBLIC_URL",
		"an address with no path, such as https://handoff.example.com")
	env.require(c.databaseURL == "" || store.IsPostgres(c.databaseURL), "HANDOFF_DATABASE_URL",
		"a postgres:// URL, or unset for SQLite")
	env.require(c.sandbox == sandbox.Bubblewrap || c.sandbox == sandbox.None, "HANDOFF_SANDBOX",
		`"bubblewrap" or "none"`)
	if _, err := github.New(github.Config{WebURL: c.GitHub.URL, Token: c.GitHub.Token}); err != nil {
		env.problems = append(env.problems, fmt.Errorf("HANDOFF_GITHUB_URL or HANDOFF_GITHUB_TOKEN: %w", err))
	}
	c.DataDir, err = dataDir(env)
	c.taskLimits = env.taskLimits(c.DataDir, c.limits.Processes)
	c.Image = env.image()
	c.images = env.imageStore(c.DataDir)
	configured, found, modelErr := model.FromEnv(env.text)
	if found {
		c.Model = &configured
		c.ModelFallback = env.text("HANDOFF_MODEL_FALLBACK")
	}
	return c, errors.Join(append(env.problems, err, modelErr)...)
}

func isOrigin(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (address == "http://"+parsed.Host || address == "https://"+parsed.Host)
}

func dataDir(env *variables) (string, error) {
	if dir := env.text("HANDOFF_DATA_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := env.text("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "handoff"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("HANDOFF_DATA_DIR must be set, because %w", err)
	}
	return filepath.Join(home, ".local", "share", "handoff"), nil
}

// urlFor returns the address at which a browser on this machine reaches a listener.
func urlFor(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port)
}
