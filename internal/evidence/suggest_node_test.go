package evidence_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/evidence"
)

func suggestedFor(repository files) string {
	var commands []string
	for _, suggestion := range evidence.SuggestChecks(treeOf(repository)) {
		commands = append(commands, suggestion.Run)
	}
	return strings.Join(commands, "; ")
}

func TestOnlyScriptsThatCanServeAsChecksAreSuggested(t *testing.T) {
	for scripts, want := range map[string]string{
		`"test": "vitest", "lint": "biome lint --write", "types": "tsc --noEmit"`: "npm run test; npm run types",
		`"lint": "npm run style", "style": "eslint --fix .", "lint:ci": "eslint"`: "npm run lint:ci",
		`"test": "jest --watch", "test:ci": "jest --watchAll=false"`:              "npm run test:ci",
		`"test": "ng test --watch false", "build": "ng build"`:                    "npm run test",
		`"test": "pnpm lint && vitest", "lint": "eslint ."`:                       "npm run test",
		`"test": "mocha", "pretest": "npm run typecheck", "typecheck": "tsc"`:     "npm run test",
		`"check": "oxlint", "check:fix": "oxlint --fix"`:                          "npm run check",
		`"build": "vite build", "lint": "npm run lint"`:                           "npm run build; npm run lint",
	} {
		assert.Equal(t, want, suggestedFor(files{"package.json": `{"scripts": {` + scripts + `}}`}), scripts)
	}
}

func TestTheManifestsPackageManagerIsSuggested(t *testing.T) {
	const manifest = `{"packageManager": "pnpm@10.1.0", "scripts": {"test": "vitest"}}`
	assert.Equal(t, "pnpm run test", suggestedFor(files{"package.json": manifest, "yarn.lock": ""}))
}
