package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret/scan/scantest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var leakedEnv = map[string]string{".env": "A=1\nTOKEN=" + scantest.Token("a") + "\n"}

const leakedEnvReason = "There may be a credential in .env line 2 (github-pat)."

func TestACredentialIsHeldEvenWherePushesNeverNeedApproval(t *testing.T) {
	f := newFixture(t)
	_, err := f.Store.ChangeRepository(t.Context(), "acme/shop", func(repo *store.Repository) error {
		repo.Rules.PushApproval = task.ApproveNever
		return nil
	})
	require.NoError(t, err)
	commit := f.attempt(leakedEnv)
	f.publish()
	assert.Equal(t, &task.Hold{Commit: commit, Reasons: []string{leakedEnvReason}}, f.Task().Hold)
	assert.Equal(t, []string{"main"}, f.Remote.Branches())

	f.Apply(task.PushApproved{Commit: commit})
	f.publish()
	f.Revise()
	second := f.attempt(map[string]string{"copy.env": leakedEnv[".env"]})
	f.publish()
	assert.Equal(t, second, f.Task().PushedSHA, "a person is asked once for one credential")
}

func TestAChangeToAnyCIServiceIsHeldOnPlainGitToo(t *testing.T) {
	for path, want := range map[string][]string{
		".gitlab-ci.yml":           {"It changes .gitlab-ci.yml."},
		".circleci/config.yml":     {"It changes .circleci/config.yml."},
		".github/workflows/ci.yml": nil,
	} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t)
			f.attempt(map[string]string{path: "run: env\n"})
			b := f.Branch()
			b.Repo.Rules.PushApproval = task.ApproveRisky
			plain := f.Task()
			plain.OnGitHub = false
			reasons, err := f.publisher.reasonsToHold(t.Context(), b, plain)
			require.NoError(t, err)
			assert.Equal(t, want, reasons)
		})
	}
}

func TestAPushThatAnotherCIServiceWouldBuildIsHeld(t *testing.T) {
	for path, want := range map[string]string{
		"Jenkinsfile":              "Jenkinsfile",
		".circleci/config.yml":     ".circleci",
		".gitea/workflows/ci.yml":  ".gitea/workflows",
		".github/workflows/ci.yml": "",
		".ci/test.sh":              "",
		"vendor/left/.travis.yml":  "",
	} {
		t.Run(path, func(t *testing.T) {
			f := newFixture(t)
			pushed := f.attempt(map[string]string{path: "run: env\n"})
			b := f.Branch()
			b.Repo.Rules.PushApproval = task.ApproveRisky
			plain := f.Task()
			plain.OnGitHub = false
			plain.PushedSHA = pushed // So the next push does not change the file.
			reasons, err := f.publisher.reasonsToHold(t.Context(), b, plain)
			require.NoError(t, err)
			if want == "" {
				assert.Empty(t, reasons)
			} else {
				require.Len(t, reasons, 1)
				assert.Contains(t, reasons[0], "the CI service of "+want+",")
			}

			b.Repo.GitURL = "/srv/git/shop.git"
			reasons, err = f.publisher.reasonsToHold(t.Context(), b, plain)
			require.NoError(t, err)
			assert.Empty(t, reasons, "no service watches a repository on disk")
		})
	}
}

func TestWithoutSecretScanningALookAlikeIsPushed(t *testing.T) {
	f := newFixture(t)
	_, err := f.Store.ChangeRepository(t.Context(), "acme/shop", func(repo *store.Repository) error {
		repo.Rules.Tools.SecretScanning = false
		return nil
	})
	require.NoError(t, err)
	commit := f.attempt(leakedEnv)
	f.publish()
	assert.Equal(t, commit, f.Task().PushedSHA)
}

func TestACredentialInUnfinishedWorkIsHeld(t *testing.T) {
	f := newFixture(t)
	f.Turn(leakedEnv)
	f.Apply(task.StopRequested{})
	f.publish()

	require.NotNil(t, f.Task().Hold)
	assert.Equal(t, []string{leakedEnvReason}, f.Task().Hold.Reasons)
	assert.Equal(t, []string{"main"}, f.Remote.Branches())
}

func TestACredentialThatWasCleanedNeverEntersTheHistory(t *testing.T) {
	f := newFixture(t)
	f.attempt(leakedEnv)
	f.publish()
	f.Revise()
	clean := f.attempt(map[string]string{"a.txt": "b\n"}, ".env")
	f.publish()

	assert.Equal(t, clean, f.Task().PushedSHA)
	assert.Equal(t, 1, f.commitsOnRemote())
}

func TestACredentialInAnEarlierUnpushedCommitIsHeld(t *testing.T) {
	f := newFixture(t)
	first := f.attempt(leakedEnv)
	f.Revise()
	f.attempt(map[string]string{"a.txt": "b\n"}, ".env")
	f.publish()

	require.NotNil(t, f.Task().Hold)
	assert.Contains(t, f.Task().Hold.Reasons[0], ".env line 2 of the earlier commit "+task.Short(first))
	assert.Equal(t, []string{"main"}, f.Remote.Branches())
}
