package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/secret/scan/scantest"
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
