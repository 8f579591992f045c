package task

import "slices"

// maxFlags keeps an agent that tries host after host from burying its pull request.
const maxFlags = 30

// The kinds of flag.
const (
	SetupFailed = "setup_failed"
	HostBlocked = "firewall_block"
)

// Flag is something that Handoff saw and a reviewer should know.
type Flag struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
}

// SetupFinished says how the agent's environment was set up: Failure is a sentence, or empty.
type SetupFinished struct{ Failure string }

func (f SetupFinished) apply(c *change) error {
	if !c.NeedsAgent() {
		return ErrStale
	}
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(flag Flag) bool { return flag.Kind == SetupFailed })
	if f.Failure != "" {
		c.Flags = slices.Insert(c.Flags, 0, Flag{Kind: SetupFailed, Detail: f.Failure + " The agent worked in an incomplete environment."})
	}
	return nil
}
