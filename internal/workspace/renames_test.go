package workspace_test

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// onBothKinds runs a test under bubblewrap and in a container.
func onBothKinds(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Parallel()
	t.Run("bubblewrap", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t, sandbox.Bubblewrap))
	})
	t.Run("container", func(t *testing.T) {
		t.Parallel()
		test(t, newContainerRig(t, imagetest.Unpacked(t, imagetest.Debian)))
	})
}

// restartAfter runs a script as the setup, and replaces the rig's workspace with one that starts from the result.
func (r *rig) restartAfter(setup string) {
	r.sh(setup)
	r.startFrom(r.keep())
}

// keep turns the rig's workspace into a prepared environment.
func (r *rig) keep() *workspace.Prepared {
	require.NoError(r.t, r.AfterSetup(r.t.Context()))
	kept, err := r.Keep(r.t.Context(), r.base, filepath.Join(r.t.TempDir(), "kept"), true)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, userns.RemoveAll(kept.Dir)) })
	return &kept
}

// renameTools defines shell functions. Unlike mv, rename makes the system call and nothing else.
const renameTools = `rename() { $as perl -e 'rename $ARGV[0], $ARGV[1] or die "$!\n"' "$@"; }
	describe() { $as find "$1" -printf '%P %y %m %u:%g %T@ %l\n' -type f -exec cat {} \; | sort; }
	`

func TestDirectoriesOfAPreparedEnvironmentCanBeRenamed(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.restartAfter(`mkdir -p deps/{empty,locked/deeper,used} ~/tools/bin stays orphan replaced other/x
			mkdir -p ~/{left/l,right/r}
			echo one > deps/locked/deeper/file; echo two > deps/used/gone; ln -s nowhere deps/link; mkfifo deps/pipe
			chmod 4750 deps/locked/deeper/file; chmod 555 deps/locked{/deeper,}; chmod 2770 deps/empty
			touch -d 2001-02-03 deps/locked deps/empty deps`)

		r.sh("git mv dir moved")
		assert.Equal(t, "R100\tdir/b.txt\tmoved/b.txt", r.sh("git diff --name-status HEAD "+r.snapshot().Tree))

		before := r.sh(renameTools + "rm deps/used/gone; mkdir deps/used/new; describe deps")
		assert.Equal(t, before, r.sh(renameTools+"rename deps/ /workspace/moved/deps; describe moved/deps"))
		assert.Equal(t, "bin", r.sh(renameTools+"cd /; rename ~/tools ~/kit; ls ~/kit"))
		assert.Equal(t, "x", r.sh(renameTools+"rename other replaced; ls replaced"))

		renameat2 := map[string]string{"amd64": "316", "arm64": "276"}[runtime.GOARCH]
		exchange := `perl -e 'exit(syscall(` + renameat2 + `, -100, $a = "left", -100, $b = "right", 2) < 0)'`
		assert.Equal(t, "left/r right/l", r.sh("cd; "+exchange+"; echo left/* right/*"))

		// Its parent has exited by the time that this process renames.
		r.sh(renameTools + `mkfifo /tmp/go /tmp/done
			( (read </tmp/go; rename orphan adopted || :; echo >/tmp/done) & ); echo >/tmp/go; read </tmp/done`)

		// A new directory is left alone, so a program that works in it still does.
		assert.Equal(t, "/workspace/newer", r.sh(renameTools+"mkdir new; cd new; rename ../new ../newer; pwd -P"))

		identity := r.sh("stat -c %i stays")
		output, _ := r.try(renameTools + "rename stays /tmp/elsewhere")
		assert.Equal(t, "Invalid cross-device link", output)
		assert.Equal(t, identity, r.sh("stat -c %i stays"), "nothing is copied for a rename that must fail")
		assert.Equal(t, ".git .gitignore a.txt adopted moved newer replaced stays", r.sh("echo $(ls -A)"))

		if r.HasRoot() {
			renamesDirectoriesOfTheImage(t, r)
		}
	})
}

func renamesDirectoriesOfTheImage(t *testing.T, r *rig) {
	const asRoot = "as=sudo; " + renameTools
	before := r.sh(asRoot + "sudo chown -R 7:8 /etc/apt/apt.conf.d; describe /etc/apt")
	_, renamed := r.try(renameTools + "rename /etc/apt /etc/moved")
	assert.False(t, renamed, "only root may")
	assert.Equal(t, before, r.sh(asRoot+"rename /etc/apt /etc/moved; describe /etc/moved"))
}
