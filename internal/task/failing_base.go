package task

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

// BaseCheck is a check that fails on a base branch. The tasks that it stops share one issue.
type BaseCheck struct {
	Base   string `json:"base"`
	Name   string `json:"name"`
	Source string `json:"source"`
}

// failsOnlyAsTheBaseDoes reports whether the task's failures are none of its own making: each check fails on the base
// in the same way, and the task was not asked to mend it.
func (t Task) failsOnlyAsTheBaseDoes() bool {
	if t.Guest() {
		return false // Handoff does not merge the base into a person's pull request unasked.
	}
	return !slices.ContainsFunc(t.Verdict.Failures(),
		func(r CheckResult) bool { return t.causes(r) || asksToMend(t.Prompt, r.Name) })
}

// causes reports whether a check fails in a way that the base does not explain. Handoff has no log of the base's checks
// on GitHub, so there it looks for a symptom that the revision brought.
func (t Task) causes(failure CheckResult) bool {
	known := t.BaseSymptoms
	switch {
	case !failure.FailsOnBase:
		return true
	case failure.Source == OnGitHub && (t.Attempts < 2 || t.rechecksBase()):
		return false
	case failure.Source == OnGitHub:
		known = t.RevisedFor
	}
	return slices.ContainsFunc(
		SymptomsOf(failure),
		func(symptom uint32) bool { return !slices.Contains(known, symptom) },
	)
}

var (
	// newTests matches words that ask for a test to be written. They name no check, although most are called "test".
	newTests = lazyregexp.New(`(?i)\b(an?|add|write|with|new|regression)\s+(\w+\s+)?tests?\b`)
	// existingTest matches the phrases in which "a test" is one that exists.
	existingTest = lazyregexp.New(`(?i)\b(fix|mend|repair)\w*\s+an?\s|\ban?\s+(\w+\s+)?test\s+(is|fails|broke)\b`)
)

func withoutNewTests(request string) string {
	var kept strings.Builder
	end := 0
	for _, phrase := range existingTest.FindAllStringIndex(request, -1) {
		kept.WriteString(newTests.ReplaceAllString(request[end:phrase[0]], ""))
		kept.WriteString(request[phrase[0]:phrase[1]])
		end = phrase[1]
	}
	return kept.String() + newTests.ReplaceAllString(request[end:], "")
}

// asksToMend reports whether a request names the check within three words of a word such as "fix" or "failing".
func asksToMend(request, check string) bool {
	const (
		mending = `\b(fix|mend|repair|fail|broke|red\b|green\b|pass\b|wrong)\w*`
		gap     = `\W+(\w+\W+){0,2}`
	)
	name := regexp.QuoteMeta(strings.ToValidUTF8(check, "")) + `s?`
	return regexp.MustCompile(`(?i)` + mending + gap + name + `(\W|$)|(^|\W)` + name + gap + mending).
		MatchString(withoutNewTests(request))
}

// maxSymptoms bounds what a task stores of each failed check.
const maxSymptoms = 50

var (
	symptomLine = lazyregexp.New(`(?i)fail|error|panic|want|expected|assert`)
	// incidental matches what differs between two runs that fail in the same way: times, durations, addresses, IDs,
	// temporary paths, positions in files, and the count of the tests that passed.
	incidental = lazyregexp.New(`\d{4}[-/]\d\d[-/]\d\d\S*|[\d.]+ ?(s|ms|µs|seconds?)\b|0x[0-9a-f]+|` +
		`\b[0-9a-f]{7,}\b|/tmp/\S+|\d*(:\d+)+|\d+ (passed|passing|total|tests?)\b`)
)

// SymptomsOf returns a hash of each line in which a failed check says what is wrong.
func SymptomsOf(failures ...CheckResult) []uint32 {
	var symptoms []uint32
	for _, failure := range failures {
		var own []uint32
		for line := range strings.Lines(failure.Output) {
			if symptomLine.MatchString(line) {
				words := strings.Fields(failure.Name + " " + incidental.ReplaceAllString(line, ""))
				own = append(own, crc32.ChecksumIEEE([]byte(strings.Join(words, " "))))
			}
		}
		slices.Sort(own) // Tests that run in parallel report in any order.
		own = slices.Compact(own)
		symptoms = append(symptoms, own[:min(len(own), maxSymptoms)]...)
	}
	return symptoms
}

func (t Task) baseEscalation() Escalation {
	failures := t.Verdict.Failures()
	first := slices.MinFunc(failures, func(a, b CheckResult) int { return strings.Compare(a.Name, b.Name) })
	return Escalation{
		Kind:      ChecksFailed,
		Shared:    true,
		Until:     BaseIsMended,
		BaseCheck: BaseCheck{Base: t.BaseRef, Name: first.Name, Source: first.Source},
		WhatFailed: fmt.Sprintf("The check “%s” fails on the base, %s, without this work too.",
			untrusted.Line(first.Name, 200), t.BaseRef),
		Evidence: evidenceOf(failures),
		NextStep: fmt.Sprintf("Make the check pass on %[1]s. Handoff then merges %[1]s into the task's branch and "+
			"checks it again. To have this task fix the check instead, tell the agent so on the task's page.",
			t.BaseRef),
	}
}

// rechecksBase reports whether a task that waited for its base is being checked with a newer one.
func (t Task) rechecksBase() bool {
	return t.Updating() && t.Paused != nil && t.Paused.Escalation != nil && t.Paused.Escalation.Until == BaseIsMended
}

// judgeAfterBaseUpdate handles checks that fail although a newer base was merged in. It reports whether the task waits
// for its base again. Otherwise the failure is the task's own, which the base had hidden, and it gets a revision.
func (c *change) judgeAfterBaseUpdate() bool {
	isOwn := slices.ContainsFunc(c.Verdict.Failures(), c.causes)
	c.endPause()
	c.Unattended = false
	if isOwn {
		c.Attempts = 1
		return false
	}
	if c.personIsWaiting() {
		return false
	}
	c.escalate(c.baseEscalation())
	return true
}

// MendedBaseConflicts means that the base for which the task waited is mended, and conflicts with the task's branch.
type MendedBaseConflicts struct{}

func (MendedBaseConflicts) apply(c *change) error {
	if !c.WaitsUntil(BaseIsMended) {
		return ErrStale
	}
	c.Conflicted = true
	c.BaseMerge = MergeWanted
	c.Inbox = append(c.Inbox, Message{Text: ResolveConflictsRequest})
	c.restart()
	return nil
}

// BaseCheckPassed means that the check for which the task waited now passes on the very commit of the base that the
// task includes. GitHub has been asked to run the task's own checks again.
type BaseCheckPassed struct{ Reruns ChecksRerun }

func (f BaseCheckPassed) apply(c *change) error {
	if !c.WaitsUntil(BaseIsMended) {
		return ErrStale
	}
	c.Verdict.Reruns = nil
	if err := f.Reruns.apply(c); err != nil {
		return err
	}
	for _, id := range f.Reruns.RunIDs {
		if id != 0 {
			c.Attempts = 1 // A new failure is the task's own, which the base had hidden, and it gets a revision.
		}
	}
	c.updateIssueComment()
	return nil
}
