package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/evidence"
)

func TestChecksAreSuggestedFromARepositorysFiles(t *testing.T) {
	for want, repository := range map[string]files{
		"": {
			"README.md":    "",
			"package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`,
		},
		"make test; go vet ./...":     {"Makefile": ".PHONY: test lint\ntest:\n\tgo test\n", "go.mod": ""},
		"go test ./...; go vet ./...": {"go.mod": ""},
		"make test":                   {"Makefile": "\uFEFFtest:\r\n\tgo test\r\n"},
		"python3 -m pytest":           {"requirements.txt": "\xff\xfep\x00y\x00t\x00e\x00s\x00t\x00", "test_a.py": ""},
		"pnpm run test; cargo test": {
			"package.json": `{"scripts": {"test": "vitest"}}`, "pnpm-lock.yaml": "", "Cargo.toml": "",
		},
		"uv run pytest":               {"pyproject.toml": "[tool.pytest.ini_options]", "pytest.ini": "", "uv.lock": ""},
		"./mvnw -B test; dotnet test": {"pom.xml": "", "mvnw": "", "Shop.sln": ""},
	} {
		var got []string
		for _, suggestion := range evidence.SuggestChecks(treeOf(repository)) {
			got = append(got, suggestion.Run)
			assert.Contains(t, repository, suggestion.Source)
		}
		assert.Equal(t, want, strings.Join(got, "; "))
	}
}

func TestNoSuggestionNeedsDocker(t *testing.T) {
	for makefile, want := range map[string]string{
		"DRUN = docker run -it shop\ntest:\n\t$(DRUN) go test\n": "go test ./...",
		"test: image\n\tgo test\nimage:\n\t$(DOCKER) build .\n":  "go test ./...",
		"test:\n\tnpm run db\n":                                  "go test ./...",
		"test:\n\tgo test ./docker\nimage:\n\tdocker build .\n":  "make test",
	} {
		repository := files{
			"Makefile":     makefile,
			"go.mod":       "",
			"package.json": `{"scripts": {"db": "docker-compose up"}}`,
		}
		assert.Equal(t, want, evidence.SuggestChecks(treeOf(repository))[0].Run, makefile)
	}
}

func TestNoSuggestionRepeatsAnother(t *testing.T) {
	const manifest = `{"scripts": {"test": "vitest run", "lint": "biome check"}}`
	for makefile, want := range map[string]string{
		"test:\n\tnpm test\ncheck:\n\ttsc\n\t@npm run test && npm run lint\n": "test: make check",
		"test:\n\tnpm test\ncheck: test\n\t$(MAKE) check\n":                   "test: make test; lint: npm run lint",
		"test: lint\n\tnpm test\nlint:\n\tbiome check\n":                      "test: make test",
		"test:\n\tnpm test\n\t-npm run lint\n":                                "test: make test; lint: npm run lint",
		"test:\n\tcd web && npm run lint\n":                                   "test: make test; lint: npm run lint",
	} {
		var got []string
		for _, s := range evidence.SuggestChecks(treeOf(files{"Makefile": makefile, "package.json": manifest})) {
			got = append(got, s.Name+": "+s.Run)
		}
		assert.Equal(t, want, strings.Join(got, "; "), makefile)
	}
}

func TestAPythonProjectGetsTheRunnerOfItsTests(t *testing.T) {
	const (
		forUnittest = "import unittest\n\nclass TestCart(unittest.TestCase):\n    def test_total(self): pass\n"
		forPytest   = "def test_total(): pass\n"
	)
	for want, repository := range map[string]files{
		"python3 runtests.py":                   {"runtests.py": "", "tests/test_cart.py": forUnittest},
		"python3 -m unittest":                   {"tests/__init__.py": "", "tests/test_cart.py": forUnittest},
		"python3 -m unittest discover -s tests": {"tests/test_cart.py": forUnittest},
		"python3 -m pytest":                     {"tests/test_a.py": forUnittest, "tests/test_b.py": forPytest},
		"uv run python -m unittest":             {"test_cart.py": forUnittest, "uv.lock": ""},
		"poetry run python manage.py test":      {"manage.py": "import django", "poetry.lock": ""},
		"pdm run pytest":                        {"requirements/dev.txt": "pytest", "pdm.lock": ""},
	} {
		assert.Equal(t, want, suggestedFor(repository))
	}
}

func TestAProjectWithMavenAndGradleGetsOnlyOne(t *testing.T) {
	repository := files{"pom.xml": "", "gradlew": "", "build.gradle": ""}
	assert.Equal(t, "./gradlew test", suggestedFor(repository))
	repository[".github/workflows/ci.yml"] = "on: push\njobs: {test: {steps: [{run: mvn verify}]}}"
	assert.Equal(t, "mvn -B test", suggestedFor(repository))
}

func TestEveryCrateOfAWorkspaceIsTested(t *testing.T) {
	assert.Equal(t, "cargo test --workspace", suggestedFor(files{"Cargo.toml": "[package]\n[workspace]\n"}))
}

func TestATestScriptRunsAsItsFirstLineSaysAndReplacesTheRunner(t *testing.T) {
	for firstLine, want := range map[string]string{
		"#!/bin/sh":                            "sh script/test",
		"#!/bin/bash -e":                       "bash -e script/test",
		"#!/usr/bin/env -S bash -eo pipefail ": "bash -eo pipefail script/test",
		"#!/usr/bin/env python3":               "python3 -m pytest",
	} {
		assert.Equal(t, want, suggestedFor(files{"script/test": firstLine + "\npytest\n", "pytest.ini": ""}))
	}
}

func TestAScriptIsFollowedPastItsShellsOptionsAndItsLauncher(t *testing.T) {
	for _, check := range []string{"bash -eo pipefail check.sh", "pdm run sh check.sh"} {
		report := inspect(files{"check.sh": "pytest\n"}, files{"check.sh": "true\n"}, check)
		require.NotEmpty(t, report.Flags, check)
		assert.Equal(t, "check_changed", report.Flags[0].Kind, check)
	}
}
