package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/untrusted"
)

func runCommand() *cobra.Command {
	f := &runFlags{}
	command := &cobra.Command{
		Use:   "run -p PROMPT",
		Short: "Run one agent in this directory, with Copilot CLI's flags",
		Long: "Run one agent in this directory, with no sandbox. It may read, and do only what the flags allow.\n" +
			"Exit codes: 0 done, 1 failed, 2 usage, 3 blocked, 75 worth trying again, 130 interrupted.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.resolve(cmd, args); err != nil {
				return exitCode(local.Refuse(f.Options, err))
			}
			if os.Getenv("GOGC") == "" {
				paceCollector()
			}
			return exitCode(local.Run(untilSignal(cmd.Context()), f.Options))
		},
	}
	f.Stdout = os.Stdout
	f.Stderr = os.Stderr
	f.register(command.Flags())
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return exitCode(local.Refuse(f.Options, fmt.Errorf("%w; see handoff run --help", err)))
	})
	return command
}

// resolve fills in the options from the flags and the environment.
func (f *runFlags) resolve(cmd *cobra.Command, args []string) (err error) {
	f.JSON = f.format == "json"
	switch {
	case !f.JSON && f.format != "text":
		return errors.New("--output-format must be text or json")
	case len(args) > 0:
		return fmt.Errorf("%q is not a flag; give the prompt with -p, and write --share=PATH with its equals sign",
			untrusted.Line(args[0], 60))
	case f.MaxContinues < 0 || f.Limits.Turns < 1 || f.Limits.Time < 0 || f.Limits.Tokens < 0:
		return errors.New("a limit cannot be negative, and --max-turns must be at least 1")
	case cmd.Flags().Changed("agent") && f.Agent == "", cmd.Flags().Changed("resume") && f.Resume == "":
		return errors.New("--agent and --resume cannot be empty; is a variable unset?")
	case f.Resume != "" && f.Continue:
		return errors.New("give --resume or --continue, not both")
	}
	env := &variables{lookup: os.Getenv}
	f.Dir, err = directory(f.Dir)
	if err != nil {
		return fmt.Errorf("-C: %w", err)
	}
	f.DataDir, err = dataDir(env)
	if err != nil {
		return err
	}
	f.KeepRecordings = env.retention()
	if len(env.problems) > 0 {
		return errors.Join(env.problems...)
	}
	f.Available = trimmed(f.Available)
	if !cmd.Flags().Changed("available-tools") {
		f.Available = nil
	}
	f.Excluded = trimmed(f.Excluded)
	f.SecretVariables = trimmed(f.SecretVariables)
	f.PassVariables = trimmed(f.PassVariables)
	if !f.noAskUser && canAsk() {
		f.Terminal = os.Stdin
	}
	if err := f.resolvePrompt(cmd); err != nil {
		return err
	}
	if err := f.resolvePolicy(env); err != nil {
		return err
	}
	return f.resolveModel(env)
}

func (f *runFlags) resolvePrompt(cmd *cobra.Command) (err error) {
	resuming := f.Resume != "" || f.Continue
	if !cmd.Flags().Changed("prompt") && !isTerminal(os.Stdin) {
		f.Prompt, err = readLimited(os.Stdin)
		switch {
		case err != nil:
			return fmt.Errorf("reading the prompt: %w", err)
		case strings.Contains(f.Prompt, "\x00"):
			return errors.New("the prompt is binary or UTF-16; save it as UTF-8")
		}
	}
	f.Prompt = untrusted.Typed(f.Prompt)
	if f.Prompt == "" && (!resuming || len(f.attached) > 0) {
		return errors.New("the prompt is empty; give one with -p, or on standard input")
	}
	f.Attachments, err = attachment.Read(f.attached...)
	return err
}

func (f *runFlags) resolvePolicy(env *variables) (err error) {
	isSet := func(name string) bool {
		set, _ := strconv.ParseBool(env.text(name))
		return set
	}
	p := &f.Policy
	if f.allowAll || isSet("COPILOT_ALLOW_ALL") {
		p.AllowAllTools = true
		p.AllowAllPaths = true
		p.AllowAllURLs = true
	}
	f.Trusted = f.Trusted || p.AllowAllTools || isSet("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS")
	if !f.noTempDir {
		f.addDirs = append(f.addDirs, os.TempDir())
	}
	for _, dir := range f.addDirs {
		dir, err = directory(tool.Absolute(f.Dir, dir))
		if err != nil {
			return fmt.Errorf("--add-dir or TMPDIR: %w", err)
		}
		p.Dirs = append(p.Dirs, dir)
	}
	p.Allow, err = permission.Parse(append(f.allowTools, urlPatterns(f.allowURLs)...)...)
	if err != nil {
		return err
	}
	p.Deny, err = permission.Parse(append(f.denyTools, urlPatterns(f.denyURLs)...)...)
	return err
}

func (f *runFlags) resolveModel(env *variables) (err error) {
	var found bool
	f.Model, found, err = model.FromEnv(env.text)
	if err != nil {
		return err
	}
	if !found {
		return errors.New(
			"a model key is needed: set ANTHROPIC_API_KEY or OPENAI_API_KEY, or the HANDOFF_MODEL_* variables. " +
				"A GitHub token is not one, since Handoff cannot use the models of a Copilot plan",
		)
	}
	if f.model != "" && f.model != "auto" {
		f.Model.Model = f.model
	}
	f.Model.Effort = cmp.Or(f.effort, f.Model.Effort)
	if err := model.CheckEffort(f.Model.Effort); err != nil {
		return fmt.Errorf("--reasoning-effort: %w", err)
	}
	return nil
}

func urlPatterns(addresses []string) (patterns []string) {
	for _, address := range trimmed(addresses) {
		patterns = append(patterns, "url("+address+")")
	}
	return patterns
}

// trimmed returns the items of a comma-separated flag without their spaces. The result is never nil.
func trimmed(items []string) []string {
	return append([]string{}, strings.Fields(strings.Join(items, " "))...)
}

// directory checks that path is a directory, and returns its absolute path with symbolic links resolved.
func directory(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(path + "/."); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
