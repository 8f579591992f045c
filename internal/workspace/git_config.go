package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A setting is one entry of `git config -z --list`: a key, and a newline and its value unless it is a bare "true".

// listConfig is a script that reads the configuration of a new clone. It prints three sections: the repository's
// settings and the new clone's, unless they are the same, and then the global ones.
const listConfig = `IFS= read -rd '' new; IFS= read -rd '' current <.git/config
	test "$current" = "$new" || git config -z --list -f .git/config; next
	test "$current" = "$new" || printf %s "$new" | git config -z --list -f -; next
	git config -z --list --global 2>/dev/null; :`

// addedSettings takes the first two sections of listConfig, and returns the settings that were added to the repository.
func addedSettings(current, original []byte) []string {
	// These depend on the workspace, so each has its own.
	return slices.DeleteFunc(without(names(current), names(original)), func(setting string) bool {
		return strings.HasPrefix(setting, "remote.origin.url\n") || strings.HasPrefix(setting, "filter.lfs.")
	})
}

// keepSetupsConfig records what the setup steps configured, such as core.hooksPath, for workspaces of the same
// environment.
func (c *Clone) keepSetupsConfig(ctx context.Context) error {
	parts, err := c.sh.sections(ctx, 3, []byte(c.gitFiles["config"]), listConfig)
	if err != nil {
		return err
	}
	added := configText(addedSettings(parts[0], parts[1]))
	c.layout.Config += added
	c.layout.GlobalConfig = names(parts[2])
	c.gitFiles["config"] += added
	return nil
}

var configEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// configText writes settings as a configuration file has them.
func configText(settings []string) string {
	var text strings.Builder
	for _, setting := range settings {
		key, value := splitSetting(setting)
		section, name, _ := strings.Cut(key, ".")
		if end := strings.LastIndexByte(name, '.'); end >= 0 {
			section += ` "` + configEscapes.Replace(name[:end]) + `"`
			name = name[end+1:]
		}
		fmt.Fprintf(&text, "[%s]\n\t%s = \"%s\"\n", section, name, configEscapes.Replace(value))
	}
	return text.String()
}

func splitSetting(setting string) (key, value string) {
	key, value, hasValue := strings.Cut(setting, "\n")
	if !hasValue {
		value = "true"
	}
	return key, value
}

// applyConfig sets settings in a scope, which is --local or --global. A key's first setting replaces its old value.
func (c *Clone) applyConfig(ctx context.Context, scope string, settings []string) error {
	if len(settings) == 0 {
		return nil
	}
	var input []string
	seen := map[string]bool{}
	for _, setting := range settings {
		key, value := splitSetting(setting)
		action := "--replace-all"
		if seen[key] {
			action = "--add"
		}
		seen[key] = true
		input = append(input, action, key, value)
	}
	_, err := c.sh.pipe(ctx, listOf(input), `xargs -0 -n 3 git config "$1"; :`, scope)
	return err
}
