package repoconfig

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func FuzzServices(f *testing.F) {
	f.Add(
		`--health-cmd "pg_isready -U \"a\"" --health-interval=10s -e A='b c' --name db`,
		"127.0.0.1:5433:5432/tcp",
		"a:/b:ro",
	)
	f.Add("-p 7000-7002:8000-8002 --health-retries 5 --stop-timeout 3", "6379", "/data")
	f.Fuzz(func(t *testing.T, options, port, volume string) {
		service := Service{Name: "db", Image: "a", Options: options, Ports: []string{port}, Volumes: []string{volume}}
		container, err := service.Resolve(func(text string) (string, error) { return text, nil })
		if err != nil {
			return
		}
		for _, port := range container.Ports {
			assert.True(t, port.Own > 0 && port.Published >= 0 && max(port.Own, port.Published) < 1<<16, "%v", port)
		}
		for _, alias := range container.Aliases {
			assert.Regexp(t, `^[\w.-]+$`, alias, "it goes in /etc/hosts")
		}
		assert.GreaterOrEqual(
			t,
			min(container.Health.Interval, container.Health.Timeout, container.StopTimeout),
			time.Duration(0),
		)
	})
}
