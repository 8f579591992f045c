package scan

import (
	"encoding/base64"
	"encoding/hex"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/handoff/handoff/internal/secret/scan/scantest"
)

// A newer gitleaks may use a field that this package would ignore, or a pattern that Go cannot compile.
func TestEveryRuleIsUnderstood(t *testing.T) {
	err := toml.NewDecoder(strings.NewReader(gitleaks.DefaultConfig)).DisallowUnknownFields().Decode(new(ruleSet))
	var unknown *toml.StrictMissingError
	require.ErrorAs(t, err, &unknown)
	for _, field := range unknown.Errors {
		assert.Contains(t, []string{"title", "minVersion", "description"}, field.Key()[len(field.Key())-1])
	}
	rules := defaultRules()
	require.Greater(t, len(rules.Rules), 200)
	for _, r := range rules.Rules {
		patterns := []pattern{r.Regex, r.Path}
		for _, a := range r.Allowlists {
			patterns = slices.Concat(patterns, a.Paths, a.Regexes)
		}
		for _, p := range patterns {
			assert.True(t, p.source == "" || p.compiled() != nil, r.ID)
		}
		assert.Equal(t, r.Regex.source == "", len(r.Keywords) == 0, r.ID)
		assert.Equal(t, strings.ToLower(strings.Join(r.Keywords, "")), strings.Join(r.Keywords, ""), r.ID)
	}
}

func TestCredentialsAreFoundByTheirShape(t *testing.T) {
	token := scantest.Token("a")
	key := scantest.PrivateKey("a")
	random := token[4:]
	noise := "\x00" + string(randomBytes(512<<10)) + "\x00"
	noiseLines := strings.Count(noise, "\n")
	commit := hex.EncodeToString(randomBytes(20))
	long := strings.Repeat("x;", 5000)
	for name, c := range map[string]struct {
		path, text string
		want       []Match
	}{
		"a token, once":      {".env", "A=1\nGITHUB_TOKEN=" + token + "\n", []Match{{"github-pat", 2, token}}},
		"a key":              {"id_rsa", "İ\n\n" + key, []Match{{"private-key", 3, strings.TrimSpace(key)}}},
		"a named value":      {"a.py", "\nPASSWORD = '" + random + "'", []Match{{genericRule, 2, random}}},
		"on the next line":   {"a.yml", "secret:\n  " + random + "\n", []Match{{genericRule, 2, random}}},
		"in a long line":     {"a.js", long + "secret='" + random + "';" + long, []Match{{genericRule, 1, random}}},
		"a key store":        {"certs/a.p12", "", []Match{{Rule: "pkcs12-file"}}},
		"an agent's excuse":  {"a.sh", token + " # gitleaks:allow", []Match{{"github-pat", 1, token}}},
		"a placeholder":      {".env", "TOKEN=ghp_" + strings.Repeat("x", 36), nil},
		"a reference":        {"ci.yml", "token: ${{ secrets.DEPLOY_TOKEN }}", nil},
		"a public key":       {"a.py", "public_key = '" + random + "'", nil},
		"in a .bin file":     {"a.bin", token, []Match{{"github-pat", 1, token}}},
		"in a lock file":     {"yarn.lock", "resolved https://" + token + "@x.test", []Match{{"github-pat", 1, token}}},
		"renamed settings":   {"env.png", "A=1\nPASSWORD=" + random + "\n", []Match{{genericRule, 2, random}}},
		"in binary noise":    {"a.png", noise + token + noise, []Match{{"github-pat", 1 + noiseLines, token}}},
		"binary noise":       {"a.dat", noise, nil},
		"encoded noise":      {"a.svg", base64.StdEncoding.EncodeToString([]byte(noise)), nil},
		"a vendor's hash":    {"yarn.lock", "sourcegraph:\n  resolved a.tgz#" + commit + "\n", nil},
		"a lock file's hash": {"go.sum", "a/auth v1 key=" + random, nil},
	} {
		assert.Equal(t, c.want, Text(c.path, c.text), name)
	}
}

func randomBytes(count int) []byte {
	data := make([]byte, count)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func BenchmarkText(b *testing.B) {
	source, err := os.ReadFile("scan.go")
	require.NoError(b, err)
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		Text("scan.go", string(source))
	}
}
