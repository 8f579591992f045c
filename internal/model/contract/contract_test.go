package contract

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

// TestLiveModel is what `make test-live` runs.
func TestLiveModel(t *testing.T) {
	if os.Getenv("HANDOFF_LIVE") == "" {
		t.Skip("only `make test-live` runs this")
	}
	cfg, found, err := model.FromEnv(liveVariable)
	require.NoError(t, err)
	if !found {
		t.Skip("set HANDOFF_LIVE_MODEL_PROVIDER, HANDOFF_LIVE_MODEL and a key or a base URL")
	}
	testAssumptions(t, cfg)
}

// liveVariable reads HANDOFF_LIVE_MODEL for HANDOFF_MODEL, and so on. A key that happens to be set is never spent.
func liveVariable(name string) string {
	return os.Getenv("HANDOFF_LIVE_" + strings.TrimPrefix(name, "HANDOFF_"))
}

func testAssumptions(t *testing.T, cfg model.Config) {
	for _, name := range slices.Sorted(maps.Keys(assumptions)) {
		t.Run(name, func(t *testing.T) { assumptions[name](server{t, cfg}) })
	}
}

func TestTheStandInKeepsTheContract(t *testing.T) {
	const window = 8192
	standIn, err := modeltest.Start(modeltest.Options{Window: window})
	require.NoError(t, err)
	t.Cleanup(standIn.Close)
	play := modeltest.Func(func(req modeltest.Request) modeltest.Step {
		switch {
		case len(req.Body)/4 > window:
			return modeltest.Overflow()
		case req.OutputLimit == shortLimit:
			return modeltest.Truncate(modeltest.Say("Once upon"))
		case len(req.Images()) > 0:
			return modeltest.Say("It is red.")
		}
		return modeltest.Think("Hmm", modeltest.Say("Here is my answer."))
	})
	standIn.Script(opening, play, play)
	for _, provider := range model.Providers {
		t.Run(provider, func(t *testing.T) { testAssumptions(t, standIn.Config(provider)) })
	}
}
