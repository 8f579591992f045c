package main

import (
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/delegate"
)

// attachedFiles are the paths that were given with --attachment.
type attachedFiles []string

func (a *attachedFiles) register(flags *pflag.FlagSet) {
	flags.StringArrayVar((*[]string)(a), "attachment", nil, "send this `file` along, such as a screenshot or a log")
}

// readWith returns a text and the files to send to a server with it. A text that is too long becomes one of the files.
func (a attachedFiles) readWith(text string) (string, []attachment.Upload, error) {
	files, err := attachment.Read(a...)
	if err != nil {
		return "", nil, misuse("%w", err)
	}
	text, whole := delegate.AttachIfLong(text)
	return text, append(files, whole...), nil
}
