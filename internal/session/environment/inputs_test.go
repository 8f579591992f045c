package environment

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/repoconfig"
)

func TestWhichFilesDecideSetup(t *testing.T) {
	s := Source{Plan: &repoconfig.Setup{File: ".github/workflows/copilot-setup-steps.yml"}}
	s.PlanText = TextOf(fstest.MapFS{
		s.Plan.File: {
			Data: []byte("steps:\r\n- uses: ./ci/prepare\r\n" +
				"- run: cd src && bash \"${{ github.workspace }}/scripts/setup.sh\"\r\n"),
		},
		"ci/prepare/action.yaml": {
			Data: []byte("steps: [{uses: ./ci/prepare}, {run: cd tools && sh inner.sh && make deps}]"),
		},
	}, s.Plan)
	for file, decides := range map[string]bool{
		s.Plan.File: false, "web/package-lock.json": true, "Cargo.lock": true, "Gemfile": true,
		"requirements/dev.txt": true, ".python-version": true,
		"scripts/setup.sh": true, "tools/inner.sh": true, "Makefile": true, "justfile": false,
		"ci/prepare/action.yml": true, ".github/actions/a/run.js": true,
		"src/main.go": false, "scripts/other.sh": false, "ci/prepared.txt": false,
		".github/workflows/ci.yml": false, "src/clock.json": false,
	} {
		assert.Equal(t, decides, s.decidesSetup(file), file)
	}
}

func TestMigrationsDecideSetupOnlyWithServices(t *testing.T) {
	without := Source{Plan: &repoconfig.Setup{}}
	with := Source{Plan: &repoconfig.Setup{Services: []repoconfig.Service{{Name: "db"}}}}
	for _, file := range []string{
		"shop/migrations/0002_price.py", "db/structure.sql", "prisma/schema.prisma", "alembic/versions/1a.py",
		"src/Data/Migrations/Price.cs", "src/main/resources/db/changelog/1.xml", "database/seeders/Items.php",
	} {
		assert.True(t, with.decidesSetup(file), file)
		assert.False(t, without.decidesSetup(file), file)
	}
	assert.False(t, with.decidesSetup("src/main.go"))
}
