package session

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/secret/scan/scantest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestACleanedCommitIsReplacedAlthoughThePublisherNeverSawIt(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.Turn(map[string]string{".env": scantest.Token("a")})
	require.NoError(t, openSession(t, f).commit(t.Context(), done))
	require.Empty(t, f.Task().HeadSHA, "the agent is told first")
	f.Start()
	require.NoError(t, openSession(t, f).commit(t.Context(), done))
	leaked := f.Task().HeadSHA
	require.NotEmpty(t, leaked)
	f.Revise()
	f.Turn(map[string]string{"a.txt": "b\n"}, ".env")

	require.NoError(t, openSession(t, f).commit(t.Context(), done))

	assert.False(t, headBuildsOn(t, f, leaked))
	assert.Nil(t, f.Task().Hold)
}

func TestTheAgentIsToldOfACredentialThatAHookAdds(t *testing.T) {
	t.Parallel()
	for hook, c := range map[string]struct{ script, place string }{
		"pre-commit": {"cp ~/token stamp.txt; git add stamp.txt", "stamp.txt line 1"},
		"commit-msg": {`cat ~/token >> "$1"`, "the commit message"},
	} {
		t.Run(hook, func(t *testing.T) {
			t.Parallel()
			d := newFixture(t, map[string]string{"hooks/" + hook: "#!/bin/sh\n" + c.script + "\n"})
			d.turn("git config core.hooksPath hooks; touch a.txt; echo " + scantest.Token("a") + " > ~/token")

			told := d.finish()

			assert.Contains(t, told, "There may be a credential in "+c.place)
			assert.Contains(t, told, "git hooks put it there")
			assert.Empty(t, d.Task().HeadSHA)
			assert.Empty(t, d.finish(), "it is told once")
		})
	}
}

func TestASecretIsAFindingUntilItLeavesTheChange(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	commit := func() { require.NoError(t, openSession(t, f).commit(t.Context(), done)) }
	check := func() { require.NoError(t, openSession(t, f).check(t.Context())) }
	places := func(findings []task.Finding) (places []string) {
		for _, finding := range findings {
			places = append(places, finding.Location())
			assert.NotContains(t, fmt.Sprint(finding), scantest.Token("a"))
		}
		return places
	}
	f.Turn(map[string]string{"a.env": scantest.Token("a"), "b.env": "\n" + scantest.Token("b")})
	commit()
	assert.Equal(t, []string{"a.env:1", "b.env:2"}, places(f.Task().OpenFindings()))

	f.Start()
	f.Turn(nil, "b.env")
	commit()
	check()
	assert.Equal(t, []string{"a.env:1"}, places(f.Task().OpenFindings()))
	assert.Equal(t, []string{"b.env:2"}, places(f.Task().FixedFindings()))
	assert.Empty(t, f.Task().Inbox, "the agent has heard of it")

	followUp := func(files map[string]string, deleted ...string) {
		f.Apply(task.Pushed{Commit: f.Task().HeadSHA}, task.StopRequested{}, task.RetryRequested{})
		f.Session = f.Claim(store.SessionJob)
		f.Start()
		f.Turn(files, deleted...)
		commit()
		check()
	}
	followUp(map[string]string{"a.txt": "b\n"})
	assert.Equal(t, []string{"a.env:1"}, places(f.Task().OpenFindings()), "to be pushed is not to be fixed")
	followUp(nil, "a.env")
	assert.Empty(t, f.Task().OpenFindings())
}
