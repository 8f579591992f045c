package setup

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/setup/expression"
	"github.com/handoff/handoff/internal/workspace/toolcache"
)

// frame holds the variables and step results of the job, or of one use of an action.
type frame struct {
	// defaults is the job's env, which GITHUB_ENV overrides. env comes from the enclosing steps, and overrides
	// both.
	defaults, env map[string]string
	inputs        map[string]string
	steps         map[string]any
	action        repoconfig.ActionRef
	actionDir     string
	depth         int
	failed        bool
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

func environ(variables map[string]string) (list []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		list = append(list, name+"="+variables[name])
	}
	return list
}

func expandAll(scope expression.Scope, texts map[string]string) (expanded map[string]string, err error) {
	expanded = map[string]string{}
	for name, text := range texts {
		expanded[name], err = scope.Expand(text)
		if err != nil {
			return nil, err
		}
	}
	return expanded, nil
}

func (r *runner) refName() string { return strings.TrimPrefix(r.Ref, "refs/heads/") }

func (r *runner) event() map[string]any {
	owner, name, _ := strings.Cut(r.Repo, "/")
	return map[string]any{"ref": "refs/heads/" + r.refName(), "inputs": map[string]any{}, "repository": map[string]any{
		"name": name, "full_name": r.Repo, "owner": map[string]any{"login": owner},
		"fork": false, "default_branch": r.refName(), "html_url": r.ServerURL + "/" + r.Repo,
	}}
}

// github has the values that are both in the github context and in GITHUB_* variables.
func (r *runner) github(f *frame) map[string]string {
	owner, _, _ := strings.Cut(r.Repo, "/")
	api := strings.TrimSuffix(r.APIURL, "/")
	return map[string]string{
		"repository":        r.Repo,
		"repository_owner":  owner,
		"sha":               r.SHA,
		"workspace":         r.Workspace,
		"ref":               "refs/heads/" + r.refName(),
		"ref_name":          r.refName(),
		"ref_type":          "branch",
		"base_ref":          "",
		"head_ref":          "",
		"server_url":        r.ServerURL,
		"api_url":           api,
		"graphql_url":       strings.TrimSuffix(api, "/v3") + "/graphql",
		"event_name":        "workflow_dispatch",
		"event_path":        r.scratch + "/event.json",
		"workflow":          "Copilot Setup Steps",
		"job":               "copilot-setup-steps",
		"actor":             "handoff",
		"triggering_actor":  "handoff",
		"run_id":            "1",
		"run_number":        "1",
		"run_attempt":       "1",
		"action":            cmp.Or(strings.ReplaceAll(f.action.Repo, "/", "_"), "__run"),
		"action_path":       f.actionDir,
		"action_repository": f.action.Repo,
		"action_ref":        f.action.Ref,
	}
}

// machine has the values that are both in the runner context and in RUNNER_* variables.
func (r *runner) machine() map[string]string {
	return map[string]string{
		"name": "handoff", "os": "Linux", "arch": strings.ToUpper(toolcache.Arch),
		"environment": "self-hosted", "workspace": path.Dir(r.Workspace), "tool_cache": r.toolCache(),
		// "temp" must outlive the steps: setup-uv installs Python there, and setup-node keeps .npmrc there.
		"temp": r.persistentDir("temp"),
	}
}

func (r *runner) scope(ctx context.Context, f *frame) expression.Scope {
	status := Success
	if f.failed {
		status = Failure
	}
	github := map[string]any{"token": r.Token, "event": r.event(), "action_status": status}
	for name, value := range r.github(f) {
		github[name] = value
	}
	none := map[string]any{}
	return expression.Scope{
		Failed:    f.failed,
		HashFiles: func(patterns []string) (string, error) { return r.hashFiles(ctx, patterns) },
		Contexts: map[string]any{
			"github":   github,
			"runner":   r.machine(),
			"env":      merged(f.defaults, r.env, f.env),
			"inputs":   f.inputs,
			"steps":    f.steps,
			"secrets":  merged(r.Secrets, map[string]string{"GITHUB_TOKEN": r.Token}),
			"vars":     merged(r.Variables),
			"job":      map[string]any{"status": status, "services": r.Services},
			"matrix":   none,
			"strategy": none,
			"needs":    none,
		},
	}
}

// environment is what a step's process gets on top of the sandbox's own.
func (r *runner) environment(f *frame) map[string]string {
	// Without these, setup-python and setup-dotnet install into system folders.
	installBelowHome := map[string]string{
		"AGENT_TOOLSDIRECTORY": r.toolCache(),
		"DOTNET_INSTALL_DIR":   path.Join(r.Home, ".dotnet"),
	}
	env := merged(installBelowHome, r.Variables, r.Secrets, f.defaults, r.env, f.env)
	for prefix, values := range map[string]map[string]string{"GITHUB_": r.github(f), "RUNNER_": r.machine()} {
		for name, value := range values {
			env[prefix+strings.ToUpper(name)] = value
		}
	}
	env["GITHUB_ACTIONS"] = "true"
	env["CI"] = cmp.Or(env["CI"], "true")
	env["HOME"] = cmp.Or(env["HOME"], r.Home)
	env["PATH"] = r.searchPath(cmp.Or(f.env["PATH"], f.defaults["PATH"], r.basePath))
	return env
}

func (r *runner) searchPath(base string) string {
	return strings.Join(slices.Concat([]string{r.scratch + "/bin"}, r.path, []string{base}, r.lastPath), ":")
}
