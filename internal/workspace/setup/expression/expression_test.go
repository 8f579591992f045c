package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var scope = Scope{Contexts: map[string]any{"env": map[string]string{"My-Name": "Ada"}}}

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`ENV.my-name`: "Ada", `env['my-name'] == 'ADA'`: "true", `env.no.such || 'it''s }}'`: "it's }}",
		`false && fromJSON('{') || 0x10`: "16", `!(1 < '2')`: "false", `'' == null`: "true", `'a' != 1`: "true",
		`format('{{{0}}} {1}', 'a', -1.5)`: "{a} -1.5", `join(fromJSON('[{"a":1},{"a":2}]').*.a, '+')`: "1+2",
		`contains(fromJSON('["ab"]'), 'a')`: "false", `startsWith('Ada', 'a') && endsWith('Ada', 'DA')`: "true",
		`toJSON(fromJSON('["<"]')[0])`: `"<"`, `case(false, 1, true, 2, 3)`: "2", `fromJSON('[1]') == env`: "false",
	} {
		got, err := scope.Expand("${{ " + source + " }}")
		assert.NoError(t, err)
		assert.Equal(t, want, got, source)
	}
}

func TestMistakes(t *testing.T) {
	mistakes := []string{
		``, `"a"`, `'a`, `1 1`, `(1`, `env.`, `no()`, `join()`, `format('{0}')`, `a = 1`, strings.Repeat("(", 5000),
	}
	for _, source := range mistakes {
		_, err := scope.Expand("${{ " + source + " }}")
		assert.Error(t, err, source)
	}
}

func TestConditionsAfterAFailure(t *testing.T) {
	conditions := map[string]bool{
		``: false, `true`: false, `'always()'`: false, `success()`: false, `${{ !cancelled() }}`: true,
		`failure()`: true,
	}
	for condition, want := range conditions {
		got, err := Scope{Failed: true}.Holds(condition)
		assert.NoError(t, err)
		assert.Equal(t, want, got, condition)
	}
}
