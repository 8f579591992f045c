package sarif

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
)

// silencer is how a repository tells a scanner to leave results out of its report.
type silencer struct {
	tool     string
	comment  lazyregexp.Regexp
	settings []string
}

var silencers = []silencer{
	{"gosec", lazyregexp.New(`#nosec\b|//\s*gosec:disable\b`), nil},
	{"bandit", lazyregexp.New(`#\s*nosec\b`), []string{".bandit"}},
	{"semgrep", lazyregexp.New(`(?i)(#|//|/\*|--)\s*nosem(grep)?\b`), []string{".semgrepignore"}},
	{"zizmor", lazyregexp.New(`#\s*zizmor:\s*ignore\[`), []string{"zizmor.yml", "zizmor.yaml"}},
}

// Silencing finds where a change silences scanners. Many leave a suppressed result out of their reports, so without
// this a silenced finding would look fixed.
type Silencing struct {
	silencers []silencer
	// added has the lines with a silencing comment, and removed counts such lines of the base, by their code.
	added   []silencedLine
	removed map[string]int
}

type silencedLine struct {
	tool, path, code string
	line             int
}

// SilencingOf watches those of the named scanners whose ways Handoff knows. It returns nil if there is none.
func SilencingOf(tools []string) *Silencing {
	names := strings.ToLower(strings.Join(tools, " "))
	known := slices.DeleteFunc(
		slices.Clone(silencers),
		func(s silencer) bool { return !strings.Contains(names, s.tool) },
	)
	if len(known) == 0 {
		return nil
	}
	return &Silencing{silencers: known, removed: map[string]int{}}
}

// AddHunk takes a changed part of a file. after starts at the given line.
func (s *Silencing) AddHunk(file string, line int, before, after string) {
	if path.Ext(file) == ".md" {
		return
	}
	for _, old := range s.silencedIn(file, 0, before) {
		s.removed[old.code]++
	}
	s.added = append(s.added, s.silencedIn(file, line, after)...)
}

func (s *Silencing) silencedIn(file string, line int, text string) (found []silencedLine) {
	for code := range strings.Lines(text) {
		i := slices.IndexFunc(s.silencers, func(s silencer) bool { return s.comment.MatchString(code) })
		if i >= 0 {
			found = append(found, silencedLine{s.silencers[i].tool, file, strings.Join(strings.Fields(code), ""), line})
		}
		line++
	}
	return found
}

// Findings lists the new comments, and the scanners' settings among the changed paths. It leaves out a comment that is
// on or just above the line of a reported finding.
func (s *Silencing) Findings(changed []string, reported []task.Finding) (findings []task.Finding) {
	for _, added := range s.added {
		s.removed[added.code]--
		isReported := slices.ContainsFunc(reported, func(f task.Finding) bool {
			return f.Path == added.path && (f.Line == added.line || f.Line == added.line+1)
		})
		if s.removed[added.code] < 0 && !isReported {
			findings = append(findings, task.Finding{
				Tool: task.CodeScanning, Path: added.path, Line: added.line,
				Key:     task.ConcernKey(fmt.Sprint(added.path, added.code, s.removed[added.code])),
				Message: "The change adds a comment that silences " + added.tool + ".",
			})
		}
	}
	for _, file := range changed {
		for _, silencer := range s.silencers {
			if slices.Contains(silencer.settings, path.Base(file)) {
				findings = append(findings, task.Finding{
					Tool: task.CodeScanning, Key: task.ConcernKey(file), Path: file,
					Message: "The change edits the file that tells " + silencer.tool + " what to ignore.",
				})
			}
		}
	}
	return findings
}
