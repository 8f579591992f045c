package environment

import (
	"maps"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/workspace/reads"
)

func TestWhichChangesMatterToTheSetupSteps(t *testing.T) {
	before := fstest.MapFS{}
	for file := range strings.FieldsSeq(`README.md setup.yml pyproject.toml docs/package.json
		shop/__init__.py shop/price.py tests/test_price.py`) {
		before[file] = &fstest.MapFile{}
	}
	used := func(files, listed string) reads.Set {
		return reads.Set{IsComplete: true, Files: strings.Fields(files), Listed: strings.Fields(listed)}
	}
	// A change is a file to edit or add, or one to delete after a minus sign.
	for name, c := range map[string]struct {
		reads           reads.Set
		services        []repoconfig.Service
		matter, neglect string
	}{
		"dependencies only": {
			reads:   used("pyproject.toml", ""),
			matter:  "pyproject.toml uv.lock .npmrc requirements/dev.txt ci/extra.sh -docs/package.json",
			neglect: "shop/price.py shop/new.py -shop/price.py new/a.py docs/package.json shop/migrations/1.py",
		},
		"an editable install": {
			reads:   used("README.md pyproject.toml shop/__init__.py", ". shop tests"),
			matter:  "shop/__init__.py other/__init__.py -shop/price.py",
			neglect: "shop/price.py shop/tax.py tests/test_price.py tests/test_tax.py",
		},
		"an installed copy": {
			reads:   used("pyproject.toml shop/__init__.py shop/price.py", ". shop tests"),
			matter:  "shop/price.py -shop/price.py shop/tax.py shop/rates.json shop/sub/deep/a.py",
			neglect: "README.md tests/test_price.py tests/test_tax.py docs/new.md",
		},
		"a database": {
			reads:    used("", ""),
			services: []repoconfig.Service{{Name: "db"}},
			matter:   "shop/migrations/0002_price.py db/structure.sql prisma/schema.prisma",
			neglect:  "shop/tax.py",
		},
		"nothing observed": {matter: "README.md docs/new.md -shop/price.py", neglect: "setup.yml"},
	} {
		for want, changes := range map[bool]string{true: c.matter, false: c.neglect} {
			for change := range strings.FieldsSeq(changes) {
				file, isDeleted := strings.CutPrefix(change, "-")
				after := maps.Clone(before)
				after[file] = &fstest.MapFile{}
				if isDeleted {
					delete(after, file)
				}
				steps := inputs{
					plan:     &repoconfig.Setup{File: "setup.yml", Services: c.services},
					planText: "run: test ! -f ci/extra.sh || sh ci/extra.sh",
					reads:    c.reads, before: before, after: after,
				}
				assert.Equal(t, want, steps.include(file), "%s: %s", name, change)
			}
		}
	}
}

func TestAStepMayUseOnlyTheNamesOfFiles(t *testing.T) {
	for command, want := range map[string]bool{
		"ls plugins > index": true, "echo ./plugins/*.py": true, "find . -name '*.py'": true, "pip install -e .": false,
	} {
		before := fstest.MapFS{"plugins/a.py": {}, "ci/index.sh": {Data: []byte(command)}}
		after := fstest.MapFS{"plugins/b.py": {}}
		for text, opened := range map[string][]string{command: nil, "sh ci/index.sh": {"ci/index.sh"}} {
			steps := inputs{
				plan: &repoconfig.Setup{}, planText: "run: " + text, before: before, after: after,
				reads: reads.Set{IsComplete: true, Files: opened, Listed: []string{".", "plugins"}},
			}
			assert.Equal(t, want, steps.include("plugins/b.py"), "%s through %s", command, text)
		}
	}
}

func TestStepsThatTakeFilesFromGitCannotBeObserved(t *testing.T) {
	for command, want := range map[string]bool{
		"git archive HEAD | tar -xC ~/app": true, "pip install git+file://$PWD": true,
		"git clone --depth 1 . /tmp/copy": true, `git clone "$GITHUB_WORKSPACE" x`: true, "git show HEAD:a > b": true,
		"git status; git describe --dirty": false, "git clone https://example.com/tool.git": false,
	} {
		plan := &repoconfig.Setup{File: "setup.yml"}
		files := fstest.MapFS{
			plan.File:        {Data: []byte("steps:\r\n- uses: ./ci\r\n")},
			"ci/action.yaml": {Data: []byte("steps: [{uses: ./ci}, {run: " + command + "}]")},
			"inner.sh":       {Data: []byte(command)},
		}
		assert.Equal(t, want, readsThroughGit(TextOf(files, plan), files, reads.Set{}), command)
		assert.Equal(t, want, readsThroughGit("", files, reads.Set{Files: []string{"inner.sh"}}), command)
	}
}
