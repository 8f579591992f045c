package workspace

import (
	"path/filepath"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// attachmentsMount is read-only, so the host can write there without meeting a link of the agent's. It is outside the
// workspace's files, so no prepared environment or cache can carry it to another task.
func (w *Workspace) attachmentsMount() sandbox.Mount {
	return sandbox.Mount{Host: filepath.Join(w.dir, "attachments"), Inside: "/handoff/attachments"}
}

// Attachments returns the folder for the files that people send, as the worker sees it and as the agent does.
func (w *Workspace) Attachments() (onHost, inside attachment.Folder) {
	mount := w.attachmentsMount()
	return attachment.Folder(mount.Host), attachment.Folder(w.launcher.Path(mount))
}
