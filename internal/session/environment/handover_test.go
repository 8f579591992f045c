package environment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace/images"
)

func TestAMovedTagRebuildsTheEnvironmentButNotAKeptWorkspace(t *testing.T) {
	recipes := func(reference, id string) (workspace, environment string) {
		image := &images.Held{}
		image.ID = id
		s := &Source{
			Manager:  &Manager{},
			Settings: &settings.Settings{},
			base:     base{isChosen: true, image: image, reference: reference},
			services: serviceSet{isChosen: true, images: []*images.Held{image}},
		}
		workspace, err := s.Recipe(t.Context())
		require.NoError(t, err)
		return workspace, s.recipe()
	}
	workspace, environment := recipes("node:22", "old")
	movedWorkspace, movedEnvironment := recipes("node:22", "new")
	assert.Equal(t, workspace, movedWorkspace)
	assert.NotEqual(t, environment, movedEnvironment)
	otherWorkspace, _ := recipes("node:24", "new")
	assert.NotEqual(t, workspace, otherWorkspace)
}
