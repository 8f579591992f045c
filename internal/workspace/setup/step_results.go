package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	// Linux refuses to start a program with a longer variable, which would break all of the agent's commands.
	maxVariable = 128<<10 - 2
	maxExported = 512 << 10
	maxPath     = 64 << 10
)

// stepFiles are the variables that name the files in which a step reports its results.
var stepFiles = []string{"GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}

// stepResults receives a process's outputs and saved state.
type stepResults struct{ outputs, state map[string]string }

// exports is what steps pass on to later steps, and to the agent.
type exports struct {
	env map[string]string
	// path comes before the sandbox's PATH. lastPath comes after it, so that a step can install another version of one
	// of the runner's tools.
	path, lastPath []string
}

func (r *runner) readStepFiles(ctx context.Context, log *stepLog, to stepResults) error {
	written, err := r.shell(ctx, nil,
		`cd "$1"; shift; for f; do if [ -f "$f" ] && [ -s "$f" ]; then echo "$f"; fi; done`,
		append([]string{r.scratch}, stepFiles...)...)
	if err != nil {
		return fmt.Errorf("listing the step's files: %w", err)
	}
	for _, name := range stepFiles {
		if !strings.Contains(written, name) {
			continue
		}
		text, err := r.shell(ctx, nil, `cat "$1"`, r.scratch+"/"+name)
		if err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
		if err := r.applyStepFile(name, text, log, to); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return nil
}

func (r *runner) applyStepFile(file, text string, log *stepLog, to stepResults) error {
	if strings.Contains(text, "\x00") {
		return errors.New("it holds a NUL byte")
	}
	switch file {
	case "GITHUB_STEP_SUMMARY":
		log.print("Summary:\n" + text)
		return nil
	case "GITHUB_PATH":
		return r.prependPath(strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' }))
	}
	values, err := parseAssignments(text)
	switch {
	case err != nil:
		return err
	case file == "GITHUB_ENV":
		return r.export(values, log)
	case file == "GITHUB_OUTPUT":
		maps.Copy(to.outputs, values)
	default:
		maps.Copy(to.state, values)
	}
	return nil
}

// parseAssignments reads NAME=value lines, and NAME<<END blocks.
func parseAssignments(text string) (map[string]string, error) {
	values := map[string]string{}
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		name, value, isLine := strings.Cut(lines[i], "=")
		blockName, delimiter, isBlock := strings.Cut(lines[i], "<<")
		switch {
		case lines[i] == "":
		case isBlock && blockName != "" && len(blockName) < len(name):
			length := slices.Index(lines[i+1:], delimiter)
			if length < 0 {
				return nil, fmt.Errorf("the value that starts on line %d has no closing delimiter", i+1)
			}
			values[blockName] = strings.Join(lines[i+1:i+1+length], "\n")
			i += length + 1
		case isLine && name != "":
			values[name] = value
		default:
			return nil, fmt.Errorf("line %d is neither NAME=value nor NAME<<DELIMITER", i+1)
		}
	}
	return values, nil
}

func (r *runner) export(values map[string]string, log *stepLog) error {
	if _, ok := values["NODE_OPTIONS"]; ok {
		log.print("Warning: NODE_OPTIONS cannot be set through GITHUB_ENV, as on GitHub.")
	}
	// If a step sets PATH, take only the folders that it adds, so that the agent's PATH loses nothing.
	known := slices.Concat(strings.Split(r.basePath, ":"), r.lastPath, []string{r.scratch + "/bin", ""})
	added := slices.DeleteFunc(strings.Split(values["PATH"], ":"),
		func(dir string) bool { return slices.Contains(known, dir) })
	slices.Reverse(added)
	env := merged(r.env, values)
	size := 0
	delete(env, "PATH")
	delete(env, "NODE_OPTIONS")
	for _, variable := range environ(env) {
		size += len(variable)
		if len(variable) > maxVariable || size > maxExported {
			return errors.New("a variable is larger than 128 KiB, or all of them than 512 KiB")
		}
	}
	r.env = env
	return r.prependPath(added)
}

// prependPath adds each folder to the front of the path, so the last one is searched first.
func (e *exports) prependPath(dirs []string) error {
	if len(strings.Join(slices.Concat(e.path, dirs), ":")) > maxPath {
		return errors.New("PATH would be longer than 64 KiB")
	}
	for _, dir := range dirs {
		e.path = slices.Insert(slices.DeleteFunc(e.path, func(old string) bool { return old == dir }), 0, dir)
	}
	return nil
}
