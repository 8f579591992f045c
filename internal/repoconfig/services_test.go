package repoconfig_test

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

func loadServices(services string) (*repoconfig.Setup, []repoconfig.Diagnostic) {
	text := "jobs:\n  copilot-setup-steps:\n    steps: [{run: x}]\n    services:\n      " + services + "\n"
	return repoconfig.LoadSetup(fstest.MapFS{".github/workflows/copilot-setup-steps.yml": {Data: []byte(text)}})
}

func TestAServiceIsReadAsOnGitHub(t *testing.T) {
	plan, diagnostics := loadServices(`db:
        image: postgres:${{ vars.V }}
        credentials: {username: me, password: "${{ secrets.P }}"}
        env: {B: true, A: 1.10}
        ports: [5432, "5433:5432/tcp", "127.0.0.1:80-81:90-91", "127.0.0.1::70", "${{ vars.V }}:60"]
        volumes: ["data:/data"]
        options: >-
          --health-cmd="sh -c \"echo $A 'b c'\"" --health-interval ${{ vars.V }}s --health-retries=5 --rm
          -e 'C=x y' --name pg --platform linux/amd64
      cache: redis:7`)
	require.Empty(t, diagnostics)
	container, err := plan.Services[0].Resolve(func(text string) (string, error) {
		return strings.ReplaceAll(text, "${{ vars.V }}", "17"), nil
	})
	require.NoError(t, err)
	assert.Equal(t, repoconfig.Container{
		Name: "db", Image: "postgres:17", Aliases: []string{"pg"}, Volumes: []string{"/data"},
		Env: []string{"C=x y", "A=1.10", "B=true"},
		Ports: []repoconfig.Port{
			{Own: 5432}, {Published: 5433, Own: 5432}, {Published: 80, Own: 90}, {Published: 81, Own: 91}, {Own: 70},
			{Published: 17, Own: 60},
		},
		Health: repoconfig.Health{
			Test: []string{"CMD-SHELL", `sh -c "echo $A 'b c'"`}, Interval: 17 * time.Second, Retries: 5,
		},
	}, container)
	assert.Equal(t, "${{ secrets.P }}", plan.Services[0].Password)
	assert.Equal(t, repoconfig.Service{Name: "cache", Image: "redis:7"}, plan.Services[1])
}

func TestAServiceNamesWhatCannotBeHonoured(t *testing.T) {
	for keys, want := range map[string]string{
		"options: --privileged --user me":      `warning: .*"--privileged" is ignored`,
		"options: --memory 1g":                 `warning: .*share their task's limits`,
		"volumes: ['/etc:/host']":              `warning: .*"/host" is ignored`,
		"ports: ['53:53/udp']":                 `warning: .*not published`,
		"environment: {A: b}":                  `warning: .*no key "environment"`,
		"ports: [http]":                        `error: .*"http" is not a port`,
		"ports: ['70000:1']":                   `error: .*from 1 to 65535`,
		"ports: ['1-5000']":                    `error: .*up to 100 ports`,
		"ports: ['80:1', '80:2']":              `error: port 80 is already published`,
		"options: --health-interval 10":        `error: .*not a duration`,
		"options: --health-cmd redis-cli ping": `error: .*"ping" is not an option`,
		`options: --health-cmd "ping`:          `error: .*not closed`,
		"options: --health-retries":            `error: .*has no value`,
		"options: --name localhost":            `error: .*cannot be a service's name`,
	} {
		_, diagnostics := loadServices("db:\n        image: x\n        " + keys)
		require.Len(t, diagnostics, 1, keys)
		assert.Regexp(t, ":7: "+want, diagnostics[0].String())
	}
	plan, _ := loadServices("../db: x")
	assert.Contains(t, plan.Obstacle, "cannot be a service's name")
}
