package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/github/githubtest"
	. "github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/workspace/images/imagetest"
)

const servicesSetup = `on: workflow_dispatch
jobs:
  copilot-setup-steps:
    runs-on: ubuntu-latest
    services:
      db:
        image: postgres:15
        env:
          POSTGRES_PASSWORD: ${{ vars.PGPASSWORD }}
          POSTGRES_DB: shop
        ports: ['5433:5432']
        options: --health-cmd pg_isready --health-interval 10s --health-timeout 30s --health-retries 12
      cache:
        image: redis:7
        env: {KEY: '${{ secrets.KEY }}'}
        ports: [6379]
        options: --health-cmd "redis-cli set key $KEY"
    steps:
      - uses: actions/checkout@v6
      - run: |
          cat migrations/* | psql -h localhost -p 5433 -U postgres -v ON_ERROR_STOP=1 shop
          redis-cli -p ${{ job.services.cache.ports[6379] }} set seeded yes
`

// addItem prints every item after adding one.
func addItem(name string) string {
	return `psql -h db -U postgres -qAt shop -c "insert into items values ('` + name + `')" ` +
		`-c "select string_agg(name, ',') from items"`
}

// The task uses the worker's toolchains, which have the databases' clients.
func TestEachTaskAndCheckHasItsOwnMigratedDatabase(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	registry := w.withRegistry()
	registry.Push("postgres:15", imagetest.Postgres)
	registry.Push("redis:7", imagetest.Redis)
	check := `test "$(` + addItem("check") + `)" = "$(cat expected.txt),check"`
	w.serve().enable([]object{{"name": "first", "run": check}, {"name": "second", "run": check}})
	w.setSecret("KEY", "a-Secret-0123456")
	w.must(http.MethodPut, "/api/orgs/acme/variables/PGPASSWORD", object{"value": "open-sesame"}, nil)
	w.push("main", map[string]string{
		setupFile:          servicesSetup,
		"migrations/1.sql": "create table items (name text); insert into items values ('seed');\n",
		"expected.txt":     "seed",
		".github/hooks/a.json": `{"version": 1, "hooks": {"postToolUse": [{"type": "command",
			"bash": "redis-cli -h cache incr hooks >/dev/null"}]}}`,
	})

	one := w.submit("Sell", Bash(addItem("one")+"; echo 3 > price.txt; echo $NO_PROXY"), Say("Done."),
		Bash(addItem("again")+"; redis-cli -h cache mget seeded key hooks"), Say("Done."))
	assert.True(t, w.waitIdle(one, "in_review").Evidence.Verified)
	requests := w.model.Requests("Sell")
	assert.Contains(t, requests[0].System, "db (postgres:15) at localhost:5433 and db:5432")
	assert.Regexp(t, `^seed,one\n.*,db,.*,cache,`, requests[1].LastToolResult())

	const migrate = `echo "insert into items values ('new');" > migrations/2.sql; echo seed,new > expected.txt`
	other := w.submit("Migrate", Bash(addItem("other")+"; PGPASSWORD=wrong "+addItem("stranger")+"; "+migrate),
		Say("Done."))
	assert.True(t, w.waitIdle(other, "in_review").Evidence.Verified, "the checks have the task's migration")
	assert.Regexp(t, `differ at [0-9a-f]{7} \(migrations/2.sql\), so the setup steps run`, w.log(other))
	assert.Regexp(t, `^seed,other\n.*password authentication failed`, w.model.Requests("Migrate")[1].LastToolResult())

	w.act(one, "messages", object{"prompt": "Once more"})
	w.eventually("the follow-up", func() bool { return len(w.model.Requests("Sell")) == 4 })
	requests = w.model.Requests("Sell")
	assert.Regexp(t, `^seed,one,again\nyes\n\*\*\*\n1\b`, requests[3].LastToolResult())
	assert.Contains(t, requests[2].LastUserMessage(), "The services were restarted, and kept the data")
}

func TestAServiceThatDoesNotStartIsExplained(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	w.withRegistry()
	w.serve().enable(nil)
	w.push("main", map[string]string{setupFile: setupSteps("run: touch ~/ran") + "    services: {db: 'absent:1'}\n"})
	id, output := w.ask("Look", "ls ~/ran")
	assert.Equal(t, "/handoff/home/ran", output)
	assert.Contains(t, w.model.Requests("Look")[1].LastToolResult(),
		"The service db did not start: the image absent:1 cannot be used")
	assert.Contains(t, w.log(id), "Start the services")
}

func TestAWorkerWithoutContainersSaysThatServicesAreNotRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, githubtest.RepoConfig{})
	w.withRegistry()
	w.with("HANDOFF_SANDBOX=none").serve().enable(nil)
	w.push("main", map[string]string{setupFile: setupSteps("run: 'true'") + "    services: {db: 'postgres:15'}\n"})
	id, _ := w.ask("Look", "true")
	const why = "are not running, because this worker cannot run containers: it has HANDOFF_SANDBOX=none"
	assert.Contains(t, w.log(id), why)
	assert.Contains(t, w.model.Requests("Look")[0].System, why)
}
