package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
)

// These limits keep a pull request readable when an agent tries many hosts or calls that are refused.
const maxBlockFlags, maxDenialFlags = 30, 10

// The kinds of flag.
const (
	SetupFailed = "setup_failed"
	HostBlocked = "firewall_block"
	CallDenied  = "call_denied"
	// Overlap is never stored: it is worked out when a task is shown.
	Overlap = "overlap"
)

// Flag is something that Handoff saw and a reviewer should know.
type Flag struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	// Path is the file that the flag is about. Task is the ID of the other task in an overlap.
	Path string `json:"path,omitempty"`
	Task string `json:"task_id,omitempty"`
	// OtherPaths are further files that it is about.
	OtherPaths []string `json:"other_paths,omitempty"`
	// Quote is text from the line that it is about, such as a test's name.
	Quote string `json:"quote,omitempty"`
	// The remaining fields describe a firewall block, as in event.FirewallBlocked. A denied call has a Command too.
	Address     string `json:"address,omitempty"`
	Command     string `json:"command,omitempty"`
	Rule        string `json:"rule,omitempty"`
	PrivateRule string `json:"private_rule,omitempty"`
	// AllowedBy names who has since added Rule.
	AllowedBy string `json:"allowed_by,omitempty"`
}

// maxFlagPaths bounds the size of a stored task.
const maxFlagPaths = 200

// About returns the flag as one about the files.
func (f Flag) About(paths []string) Flag {
	if len(paths) > 0 {
		f.Path = paths[0]
		f.OtherPaths = append([]string(nil), paths[1:min(len(paths), maxFlagPaths)]...)
	}
	return f
}

// IsAbout reports whether the flag is about a file.
func (f Flag) IsAbout(path string) bool {
	return path != "" && (f.Path == path || slices.Contains(f.OtherPaths, path))
}

// Masked returns the flag with mask applied to all that came from the task's files.
func (f Flag) Masked(mask func(string) string) Flag {
	f.Detail = mask(f.Detail)
	f.Path = mask(f.Path)
	f.Quote = mask(f.Quote)
	f.OtherPaths = slices.Clone(f.OtherPaths)
	for i, path := range f.OtherPaths {
		f.OtherPaths[i] = mask(path)
	}
	return f
}

// SetupFinished says how the agent's environment was set up: Failure is a sentence, or empty.
type SetupFinished struct{ Failure string }

func (f SetupFinished) apply(c *change) error {
	if !c.NeedsAgent() {
		return ErrStale
	}
	c.dropFlags(SetupFailed)
	if f.Failure != "" {
		c.Flags = slices.Insert(c.Flags, 0,
			Flag{Kind: SetupFailed, Detail: f.Failure + " The agent worked in an incomplete environment."})
	}
	return nil
}

// RequestBlocked is a request that the firewall refused. Each host and port gets one flag. A later block replaces that
// flag only if its suggested rule was allowed meanwhile and did not help, or if the host turns out to be private.
type RequestBlocked event.FirewallBlocked

func (f RequestBlocked) apply(c *change) error {
	if !c.Phase.Running() {
		return ErrStale
	}
	flag := Flag{Kind: HostBlocked, Address: f.Address, Command: f.Command, Rule: f.Rule, PrivateRule: f.PrivateRule}
	flag.Detail = fmt.Sprintf("The firewall blocked %s (%s). The request came from %s", f.Address, f.Reason, f.Source)
	if f.Command != "" {
		flag.Detail += ": " + f.Command
	} else {
		flag.Detail += "."
	}
	c.Flags = slices.Clone(c.Flags)
	switch i := slices.IndexFunc(c.Flags, func(known Flag) bool { return known.Address == f.Address }); {
	case i < 0 && c.countFlags(HostBlocked) < maxBlockFlags:
		c.Flags = append(c.Flags, flag)
	case i >= 0 && (c.Flags[i].AllowedBy != "" || f.PrivateRule != ""):
		c.Flags[i] = flag
	}
	return nil
}

// CallRefused is a tool call that a rule, a hook, a profile or a person denied. Call says what it would have done.
type CallRefused struct{ Tool, Call, Reason string }

func (f CallRefused) apply(c *change) error {
	flag := Flag{
		Kind:    CallDenied,
		Command: f.Call,
		Detail:  strings.TrimSpace(fmt.Sprintf("A call of %s was denied. %s %s", f.Tool, f.Reason, f.Call)),
	}
	isRepeat := func(other Flag) bool { return other.Kind == flag.Kind && other.Detail == flag.Detail }
	if !c.Phase.Running() || slices.ContainsFunc(c.Flags, isRepeat) || c.countFlags(CallDenied) >= maxDenialFlags {
		return ErrStale
	}
	c.Flags = append(slices.Clone(c.Flags), flag)
	return nil
}

func (c *change) dropFlags(kind string) {
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(flag Flag) bool { return flag.Kind == kind })
}

func (t Task) countFlags(kind string) int {
	return len(slices.DeleteFunc(slices.Clone(t.Flags), func(f Flag) bool { return f.Kind != kind }))
}

// Finding is Detail without the command at its end, for pages that show the command separately.
func (f Flag) Finding() string { return strings.TrimSpace(strings.TrimSuffix(f.Detail, f.Command)) }

// Suggestion returns the firewall rule that would lift the flag's block, or "" if there is none or it has been allowed.
func (f Flag) Suggestion() string {
	if f.AllowedBy != "" {
		return ""
	}
	return cmp.Or(f.PrivateRule, f.Rule)
}

// Suggests reports whether a flag suggests the firewall rule, and nobody has allowed it yet.
func (t Task) Suggests(rule string) bool {
	return rule != "" && slices.ContainsFunc(t.Flags, func(f Flag) bool { return f.Suggestion() == rule })
}

// KnowsPrivate reports whether a suggested rule is known to be for a private address.
func (t Task) KnowsPrivate(rule string) bool {
	return slices.ContainsFunc(t.Flags, func(f Flag) bool { return f.PrivateRule == rule })
}

// editSuggesting edits each flag that suggests a rule. It returns ErrStale if there is none, or the task is over.
func (c *change) editSuggesting(rule string, edit func(*Flag)) error {
	if c.Phase.Over() || !c.Suggests(rule) {
		return ErrStale
	}
	c.Flags = slices.Clone(c.Flags)
	for i := range c.Flags {
		if c.Flags[i].Suggestion() == rule {
			edit(&c.Flags[i])
		}
	}
	return nil
}

// HostFoundPrivate means that a flag's rule has turned out to be for a private address.
type HostFoundPrivate struct{ Rule string }

func (f HostFoundPrivate) apply(c *change) error {
	return c.editSuggesting(f.Rule, func(flag *Flag) { flag.PrivateRule = f.Rule })
}

// BlockLifted means that the allowlist now covers a flag's rule. It only marks the flag.
type BlockLifted struct{ Rule, By string }

func (f BlockLifted) apply(c *change) error {
	return c.editSuggesting(f.Rule, func(flag *Flag) {
		flag.Rule = f.Rule
		flag.AllowedBy = cmp.Or(f.By, "an admin")
	})
}

// RuleAllowed means that an admin has added a flag's rule. It steers a running task and resumes an idle one.
type RuleAllowed struct{ Rule, By string }

func (f RuleAllowed) apply(c *change) error {
	if err := BlockLifted(f).apply(c); err != nil {
		return err
	}
	message := Message{
		Author: f.By,
		Text:   "The firewall now allows `" + f.Rule + "`. Try again what it blocked, and finish the task.",
	}
	if c.Phase == WaitingForUser && c.Question != nil && c.Question.Tool != "" {
		// MessageReceived would take the message as a denial of the call that waits for approval.
		c.Inbox = append(c.Inbox, message)
		return nil
	}
	return MessageReceived{Message: message}.apply(c)
}
