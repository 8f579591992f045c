package repoconfig

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	workflowsDir = ".github/workflows"
	// A workflow with more aliases is not read, because expanding them can take exponential memory.
	maxWorkflowBytes, maxWorkflowAliases = 512 << 10, 32
)

var (
	ownToken     = lazyregexp.New(`(?i)secrets\s*(\.\s*github_token\b|\[\s*'github_token'\s*\])`)
	secretsUse   = lazyregexp.New(`(?i)(^|[^.\w-])secrets\b`)
	matrixValue  = lazyregexp.New(`^\$\{\{\s*matrix\.([\w-]+)\s*\}\}$`)
	hostedRunner = lazyregexp.New(
		`(?i)^(ubuntu-(latest|slim|\d\d\.04(-arm)?)|windows-(latest|20\d\d(-vs20\d\d)?|11-arm)|` +
			`macos-(latest|\d\d)(-x?large|-intel)?)$`,
	)
	yamlAlias = lazyregexp.New(`[\s,\[]\*\w`)
)

// Push describes a push that Handoff is about to make, of a branch that has or may get a pull request.
type Push struct {
	Branch, Base string
	// TokenWrites reports whether a job's token can write when its workflow sets no permissions.
	TokenWrites func() bool
	// Default holds the default branch's files. GitHub runs workflow_run and pull_request_target workflows from there,
	// whatever the base branch is.
	Default fs.FS
}

type workflow struct {
	file string
	body map[string]any
	// onDefault means that the workflow was read from Push.Default.
	onDefault bool
}

// WorkflowRisks returns a sentence for each workflow that the push would start and that gives the pushed code secrets,
// write permissions or a self-hosted runner. A workflow that cannot be read counts as a risk.
func WorkflowRisks(fsys fs.FS, push Push) (risks []string) {
	all, risks := readWorkflows(fsys, false)
	if push.Default != nil {
		more, unread := readWorkflows(push.Default, true)
		all = append(all, more...)
		risks = append(risks, unread...)
	}
	for _, w := range startedAmong(all, push) {
		if uses := w.privileges(push); len(uses) > 0 {
			risks = append(risks, fmt.Sprintf("It starts %s, which uses %s.", w.file, strings.Join(uses, " and ")))
		}
	}
	slices.Sort(risks)
	return slices.Compact(risks)
}

func readWorkflows(fsys fs.FS, onDefault bool) (all []workflow, risks []string) {
	entries, _ := fs.ReadDir(fsys, workflowsDir) // An error almost always means that the repository has no workflows.
	for _, entry := range entries {
		if ext := strings.ToLower(path.Ext(entry.Name())); ext != ".yml" && ext != ".yaml" {
			continue
		}
		w := workflow{file: path.Join(workflowsDir, entry.Name()), onDefault: onDefault}
		data, err := fs.ReadFile(fsys, w.file)
		if err != nil || len(data) > maxWorkflowBytes ||
			len(yamlAlias.FindAllIndex(data, maxWorkflowAliases+1)) > maxWorkflowAliases ||
			yaml.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &w.body) != nil {
			risks = append(risks, w.file+" could not be read.")
			continue
		}
		all = append(all, w)
	}
	return all, risks
}

func asMap(value any) map[string]any {
	m, _ := value.(map[string]any)
	return m
}

// stringsIn returns every string in a value, at any depth.
func stringsIn(value any) (all []string) {
	switch value := value.(type) {
	case string:
		all = []string{value}
	case []any:
		for _, item := range value {
			all = append(all, stringsIn(item)...)
		}
	case map[string]any:
		all = stringsIn(slices.Collect(maps.Values(value)))
	}
	return all
}

// privileges names what the workflow's jobs can use that untrusted code must not get.
func (w workflow) privileges(push Push) (uses []string) {
	expressions := anyExpression.FindAllString(strings.Join(stringsIn(w.body), "\n"), -1)
	secrets := slices.ContainsFunc(expressions, func(e string) bool {
		return secretsUse.MatchString(ownToken.ReplaceAllString(e, ""))
	})
	isWrite := func(level string) bool { return strings.HasPrefix(strings.ToLower(level), "write") }
	isForeign := func(file string) bool { return !strings.HasPrefix(file, "./") }
	_, privileged := w.event("pull_request_target")
	_, called := w.event("workflow_call")
	var writes, mayWrite, selfHosted, foreign bool
	for _, entry := range asMap(w.body["jobs"]) {
		job := asMap(entry)
		granted, stated := job["permissions"]
		if !stated {
			granted, stated = w.body["permissions"]
		}
		secrets = secrets || job["secrets"] == "inherit"
		if stated {
			writes = writes || slices.ContainsFunc(stringsIn(granted), isWrite)
		} else {
			// A called workflow inherits the permissions of its caller, which is judged by itself.
			writes = writes || privileged
			mayWrite = mayWrite || !called && push.TokenWrites()
		}
		selfHosted = selfHosted || !runsHosted(job)
		foreign = foreign || slices.ContainsFunc(stringsIn(job["uses"]), isForeign)
	}
	for use, found := range map[string]bool{
		"secrets": secrets, "write permissions": writes, "a runner that may be self-hosted": selfHosted,
		"a workflow in another repository":                                          foreign,
		"a token that may have write permissions, because it states no permissions": mayWrite && !writes,
	} {
		if found {
			uses = append(uses, use)
		}
	}
	slices.Sort(uses)
	return uses
}

// runsHosted reports whether a job certainly runs on one of GitHub's own runners.
func runsHosted(job map[string]any) bool {
	if asMap(job["runs-on"])["group"] != nil {
		return false
	}
	for _, label := range stringsIn(job["runs-on"]) {
		labels := []string{label}
		if key := matrixValue.FindStringSubmatch(label); key != nil {
			matrix := asMap(asMap(job["strategy"])["matrix"])
			labels = stringsIn(matrix[key[1]])
			extra, _ := matrix["include"].([]any)
			for _, combination := range extra {
				labels = append(labels, stringsIn(asMap(combination)[key[1]])...)
			}
		}
		if len(labels) == 0 ||
			slices.ContainsFunc(labels, func(l string) bool { return !hostedRunner.MatchString(l) }) {
			return false
		}
	}
	return true
}
