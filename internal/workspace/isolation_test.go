package workspace_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

func TestTheSandboxSeesToolchainsButNoKey(t *testing.T) {
	const key = "canary-key"
	home := gittest.New(t, nil)
	tool := "#!/bin/sh\ncat \"$(dirname \"$(readlink -f \"$0\")\")/../lib/name\"\n"
	home.Write(map[string]string{
		".kit/bin/kit":          tool,
		".kit/lib/name":         "kit\n",
		"opt/linked/bin/linked": tool,
		"opt/linked/lib/name":   "linked\n",
		"scripts/loose":         "#!/bin/sh\necho loose\n",
		"go/bin/own":            "#!/bin/sh\necho own\n",

		".kit/credentials.toml":     key,
		".kit/etc/npmrc":            key,
		".kit/bin/.env":             key,
		".kit/bin/token.txt":        key,
		".kit/versions/1/etc/npmrc": key,
		".kit/lib/data/secret.key":  key,
		"scripts/notes.txt":         key,
		"go/src/private/main.go":    key,
		"go/pkg/mod/private.go":     key,
		".ssh/id_ed25519":           key,
		".netrc":                    key,
	})
	require.NoError(t,
		os.Symlink(filepath.Join(home.Dir, "opt/linked/bin/linked"), filepath.Join(home.Dir, ".kit/bin/linked")))
	t.Setenv("HOME", home.Dir)
	t.Setenv("PATH", strings.Join([]string{
		home.Dir + "/.kit/bin",
		home.Dir + "/scripts",
		home.Dir + "/go/bin",
		home.Dir,
		".",
		"/usr/bin",
		"/bin",
	},
		":"))
	t.Setenv("ANTHROPIC_API_KEY", key)
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{"a": "a"}),
		filepath.Join(home.Dir, ".kit/lib/data"))

	assert.Equal(t, "kit\nlinked\nloose\nown", r.sh("kit; linked; loose; own"))
	assert.Empty(t,
		r.sh("grep -rls "+key+" "+home.Dir+" /etc /handoff/home /proc/[0-9]*/environ || true"))
	assert.NotContains(t, r.sh("env"), key)
	assert.Empty(t, r.sh("ls -d /root /home /var /run /sys /etc/shadow /etc/ssh 2>/dev/null || true"))
}

func TestTheSandboxOfARootWorkerIsNotRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it needs a worker that is root")
	}
	home := gittest.New(t, nil)
	home.Write(map[string]string{".kit/bin/kit": "#!/bin/sh\n", ".kit/lib/public": "public\n"})
	lib := home.Dir + "/.kit/lib"
	t.Setenv("PATH", home.Dir+"/.kit/bin:/usr/bin:/bin")
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{"a": "a"}), t.TempDir())
	require.NoError(t, os.WriteFile(lib+"/owner", []byte("for root\n"), 0o600))
	require.NoError(t, os.WriteFile(lib+"/group", []byte("for root's group\n"), 0o640))

	assert.Equal(t, "public", r.sh("cat "+lib+"/* 2>/dev/null || true"))
	assert.Equal(t, "1000 1000", r.sh("echo $(id -u) $(id -G)"))
	assert.Equal(t, "0000000000000000", r.sh("awk '/^Cap/ {print $2}' /proc/self/status | sort -u"))
	assert.Empty(t, r.sh("find /dev/null /proc/version "+lib+" -user agent"))
	r.sh("touch a ~/new /tmp/new /dev/shm/new && chmod 700 .")
	r.StopProcesses()
	assert.Equal(t, "a", r.sh("cat a"))
}

func TestAnInstallationWorksUnderAVersionManager(t *testing.T) {
	home := gittest.New(t, nil)
	// Like pip under pyenv, the shim installs in the home if it must, and then has the shims rewritten.
	home.Write(map[string]string{
		".kitenv/libexec/kitenv-rehash": "#!/bin/sh\ntouch \"${0%/*}/../shims/new\"\n",
		".kitenv/shims/kit": "#!/bin/sh -e\nmkdir -p ~/.local/bin\necho \"echo installed\" > ~/.local/bin/$1\n" +
			"chmod +x ~/.local/bin/$1\n\"${0%/*}/../libexec/kitenv-rehash\"\n",
	})
	t.Setenv("PATH", home.Dir+"/.kitenv/shims:/usr/bin:/bin")
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{"a": "a"}), t.TempDir())

	assert.Equal(t, "installed", r.sh("kit fresh && fresh"))
	assert.Equal(t, "a", r.sh("kit cat && cat a"), "it replaces none of the worker's programs")
	assert.NoFileExists(t, home.Dir+"/.kitenv/shims/new")
}

func TestTheAgentCanInstallNodeProgramsWithoutRoot(t *testing.T) {
	t.Parallel()
	r := rigOn(t, sandbox.Bubblewrap, gittest.New(t, map[string]string{
		"tool/package.json": `{"name": "tool", "version": "1.0.0", "bin": {"tool": "run"}}`,
		"tool/run":          "#!/bin/sh\necho installed",
	}), t.TempDir())

	assert.Equal(t, "installed", r.sh("npm install -g --offline --no-audit --silent ./tool && tool"))
	assert.Equal(t, "/tmp/own", r.sh("echo prefix=/tmp/own > ~/.npmrc && npm prefix -g"))
	if _, hasCorepack := r.try("command -v corepack"); hasCorepack {
		assert.Equal(t, "pnpm", r.sh("corepack enable pnpm && ls ~/.local/bin | grep -x pnpm"))
	}
}

func TestTheSandboxCannotWriteOutside(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	outside := t.TempDir()
	paths := []string{
		"/new", "/usr/new", "/etc/new", "/handoff/objects/new", "/handoff/bin/new", "../new", outside + "/new",
	}
	for _, path := range paths {
		_, wrote := r.try("touch " + path)
		assert.False(t, wrote, path)
	}
	r.sh("mkdir -p " + outside + "; touch " + outside + "/new ~/new")
	assert.NoFileExists(t, outside+"/new")
	assert.Equal(t, "0000000000000000", r.sh("awk '/CapEff/ {print $2}' /proc/self/status"))
}

func TestASandboxThatIsKilledIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	_, err := r.Run(t.Context(),
		sandbox.Command{Args: []string{"sh", "-c", "echo kept > new; kill -9 $PPID; sleep 60"}}, sandbox.NewTail(0))
	require.ErrorIs(t, err, sandbox.ErrExited)
	assert.Equal(t, "kept", r.sh("cat new"))
}

type cancelOnOutput func()

func (cancel cancelOnOutput) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestCancellingACommandEndsItsProcesses(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	ctx, cancel := context.WithCancel(t.Context())
	script := "exec 9>/tmp/held; flock 9; sleep 600 & echo started; wait"
	_, err := r.Run(ctx, sandbox.Command{Args: []string{"bash", "-c", script}}, cancelOnOutput(cancel))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, "free", r.sh("flock --timeout 60 /tmp/held echo free"))
}

func TestAMissingSandboxSaysHowToGetOne(t *testing.T) {
	require.NoError(t, (&sandbox.Launcher{Mode: sandbox.Bubblewrap}).Ready(t.Context()))
	t.Setenv("PATH", t.TempDir())
	err := (&sandbox.Launcher{Mode: sandbox.Bubblewrap}).Ready(t.Context())
	require.Error(t, err)
	assert.Contains(t, fault.Explain(err), "apt-get install bubblewrap")
}

func TestUpdatingTheAgentsRepositoryRunsNoneOfItsScripts(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Bubblewrap)
	r.sh(`mkdir hooks; printf '#!/bin/sh\necho "$0" >> /tmp/ran\n' > hooks/reference-transaction; chmod +x hooks/*
		cp hooks/reference-transaction monitor; : > /tmp/ran
		git config core.hooksPath hooks; git config core.fsmonitor ./monitor`)
	require.NoError(t, r.Clone.Committed(t.Context(), "copilot/other", r.base))
	require.NoError(t, r.Clone.ShowBase(t.Context(), "release", r.base))
	assert.Empty(t, r.sh("cat /tmp/ran"))
	assert.Equal(t, r.base+"\n"+r.base, r.sh("git rev-parse copilot/other origin/release"))
}
