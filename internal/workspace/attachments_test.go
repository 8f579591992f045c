package workspace_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
)

func TestARunningSandboxReadsAnAttachmentButCannotChangeOrPassItOn(t *testing.T) {
	onBothKinds(t, func(t *testing.T, r *rig) {
		r.sh("true")
		onHost, inside := r.Attachments()
		log := event.Attachment{ID: "1", Name: "app.log"}
		require.NoError(t, onHost.Write(attachment.File{Attachment: log, Data: []byte("panic")}))
		assert.Equal(t, "panic", r.sh("cat "+inside.Path(log)))
		r.refuses("ln -s / " + string(inside) + "/2")
		assert.Empty(t, r.sh("git status --short"))

		r.startFrom(r.keep())
		assert.Empty(t, r.sh("ls "+string(inside)))
	})
}
