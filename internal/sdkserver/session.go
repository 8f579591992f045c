package sdkserver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/secret"
)

// endHookTimeout limits the sessionEnd hook. It is shorter than the time that the SDKs wait for a session to close.
const endHookTimeout = 5 * time.Second

// session is one conversation, open for one client.
type session struct {
	id, dir string
	client  *connection
	env     local.Environment
	mask    func(string) string
	repo    local.Repository
	log     sessionLog
	tools   *tool.Local
	servers *mcp.Pool
	tempDir string
	// source is "new" or "resume". begun means that the session has handled a message since it was opened.
	source string
	begun  bool

	// runningTools are the client's tools as they were when the current run began.
	runningTools []clientTool

	grants    grants
	decisions pending[decision]
	results   pending[toolResult]
	idleTimer *time.Timer
	closing   sync.Once
	releasing sync.Once

	mu sync.Mutex
	// config is built from settings. Changes to them apply from the next message.
	settings settings
	config   agent.Config
	inbox    inbox
}

// newSession validates the settings and builds a session. Nothing is stored or started until start is called.
func (c *connection) newSession(wanted settings, source string) (*session, error) {
	dir, err := filepath.EvalSymlinks(tool.Absolute(c.server.Dir, wanted.WorkingDirectory) + "/.")
	if err != nil {
		return nil, fmt.Errorf("workingDirectory: %w", err)
	}
	config, err := wanted.modelConfig()
	if err != nil {
		return nil, err
	}
	s := &session{id: wanted.SessionID, dir: dir, client: c, source: source, settings: wanted}
	s.repo, err = local.OpenRepository(dir)
	if err != nil {
		return nil, err
	}
	s.env = local.Scrub(os.Environ(), c.server.SecretVariables, nil, config.Secrets()...)
	s.env.Secrets = append(s.env.Secrets, wanted.secrets(s.repo.Config)...)
	s.mask = secret.Masker(s.env.Secrets...)
	// Also hide any variable that contains the provider's key, whatever the variable is called.
	s.env.Visible = slices.DeleteFunc(s.env.Visible, func(entry string) bool {
		return len(secret.Likely(config.APIKey)) > 0 && strings.Contains(entry, config.APIKey)
	})
	s.log = sessionLog{
		session:          s,
		streams:          wanted.Streaming,
		streamsSubagents: !isFalse(wanted.IncludeSubAgentStreamingEvents),
	}
	s.grants.setDirs(dir, wanted.AdditionalDirectories)
	s.config, err = s.configure(context.Background(), wanted)
	if err != nil {
		s.repo.Close()
		return nil, err
	}
	return s, nil
}

// start opens the session's journal by calling open, and starts its tools. On failure it frees the session's resources.
func (s *session) start(
	open func(path string, show func(event.Event)) (*local.Journal, []event.Event, error),
) (err error) {
	s.tempDir, err = os.MkdirTemp("", "handoff-")
	if err != nil {
		s.repo.Close()
		return fmt.Errorf("creating the session's temporary directory: %w", err)
	}
	s.log.Journal, s.log.history, err = open(s.client.server.pathOf(s.id), s.log.stored)
	if err != nil {
		s.repo.Close()
		_ = os.RemoveAll(s.tempDir)
		return err
	}
	// The client's permission handler sees every path, so the tools need no limit of their own.
	s.tools = tool.NewLocal(tool.Options{
		Root:    s.dir,
		Env:     s.env.Visible,
		TempDir: s.tempDir,
		Dirs:    []string{"/"},
		Secrets: s.env.Secrets,
	})
	s.servers = local.NewMCPPool(s.env, s.dir)
	if timeout := s.client.server.IdleTimeout; timeout > 0 {
		s.mu.Lock()
		s.idleTimer = time.AfterFunc(timeout, func() { logPanic(s.expire) })
		s.mu.Unlock()
	}
	s.client.server.add(s)
	return nil
}

// warnOfIgnoredSettings warns about the options, hooks and configuration files that have no effect in this session.
func (s *session) warnOfIgnoredSettings() {
	s.warnOfHints(s.settings.hints)
	if s.repo.Config.HasHooks() && !s.settings.runsFileHooks() && s.settings.EnableFileHooks == nil {
		s.warn("hook",
			"This repository has hooks, which do not run. Set enableConfigDiscovery or enableFileHooks to run them.")
	}
	for _, problem := range s.config.Repo.Diagnostics {
		s.warn("configuration", problem.String())
	}
}

func (s *session) warnOfHints(hints []string) {
	if len(hints) > 0 {
		s.warn("configuration", "These options have no effect in Handoff: "+strings.Join(hints, ", ")+".")
	}
}

func (s *session) warn(kind, message string) {
	s.log.record(event.SessionWarning{WarningType: kind, Message: s.mask(message)})
}

func (s *session) current() (settings, agent.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings, s.config
}

// touch restarts the idle timeout.
func (s *session) touch() {
	if s.idleTimer != nil {
		s.idleTimer.Reset(s.client.server.IdleTimeout)
	}
}

// expire closes the session when the idle timeout fires. If the session is busy, it restarts the timeout instead.
func (s *session) expire() {
	if s.closeInboxIfIdle() {
		s.close()
	} else {
		s.touch()
	}
}

// close stops the work, fires the client's sessionEnd hook and frees the session's resources. The log stays on disk.
func (s *session) close() {
	s.closing.Do(func() {
		<-s.interrupt(true)
		if s.begun {
			ctx, cancel := context.WithTimeout(context.Background(), endHookTimeout)
			// This hook only observes, so its answer and its errors are ignored.
			_, _ = s.fireClientHook(ctx, hook.Input{Event: hook.SessionEnd, Reason: "user_exit"})
			cancel()
		}
	})
	s.release()
}

// release frees the resources of an idle session. Unlike close, it never waits for the client.
func (s *session) release() {
	s.releasing.Do(func() {
		if s.idleTimer != nil {
			s.idleTimer.Stop()
		}
		s.servers.Close()
		s.tools.Close()
		s.repo.Close()
		_ = os.RemoveAll(s.tempDir) // At worst a temporary file stays.
		s.log.Close()
		s.client.server.remove(s)
	})
}
