package permission

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseKeepsPatternsAsWritten(t *testing.T) {
	parsed, err := Parse(" write, shell(cut -d , -f 1) ,", "memory,github(get_issue)\r\nurl(a.test)")
	require.NoError(t, err)
	assert.Equal(t, "[write shell(cut -d , -f 1) memory github(get_issue) url(a.test)]", fmt.Sprint(parsed))
}

func TestParseNamesThePatternAndTheFix(t *testing.T) {
	for written, fix := range map[string]string{
		"shell(git":         "parenthesis",
		"shell()":           "write shell, with no",
		"shell(*)":          "write shell, with no",
		"Bash(ls)":          "write shell",
		"edit":              "write write",
		"shell(a && b)":     "one command",
		"shell(git*)":       ":*",
		"write(*.md)":       "no wildcards",
		"url(a.*.test)":     "begin the host",
		"url(ftp://a.test)": "http or https",
		"git push":          "shell(COMMAND)",
		"shell(a) shell(b)": "one command",
		"github(get_*)":     "one tool",
	} {
		_, err := Parse("read, " + written)
		assert.ErrorContains(t, err, "`"+written+"`")
		assert.ErrorContains(t, err, fix, written)
	}
}

func TestURLsInCommands(t *testing.T) {
	p := local(t,
		"shell, url(acme.test), url(https://*.wild.test), url(https://docs.test/api/*), url(http://localhost:8080)",
		"url(bad.wild.test), url(acme.test/admin/*)")
	expect(t, p, Allowed, "curl -sS -X POST -H 'A: b' https://acme.test/x", "curl 'HTTPS://ACME.test:443/?a=b'",
		"wget https://a.b.wild.test", "curl https://docs.test/api/v1", "curl localhost:8080/x",
		"git clone https://acme.test/r.git", "echo https://other.test", "grep https://other.test f")
	expect(t, p, Unapproved, "curl http://acme.test", "curl acme.test", "curl https://acme.test:8443",
		"curl https://wild.test", "curl https://acme.test.evil.test", "curl https://acme.test@evil.test",
		"curl https://docs.test/api/../x", "curl https://docs.test/apix",
		"pip install --index-url=https://other.test x", `python -c "get('https://other.test')"`,
		"echo > /dev/tcp/other.test/80", "curl ftp://acme.test")
	expect(t, p, Denied, "curl https://bad.wild.test.", "curl bad.wild.test", "curl https://acme.test/admin",
		"curl https://acme.test/%61dmin/x", `curl "$url"`, `curl "https://acme.test/$page"`,
		`curl "https://acme.test$more"`, "curl 'https://{bad,a}.wild.test'")
	assert.Equal(t, "--allow-url=https://other.test:8443", decide(t, p, bash("curl https://other.test:8443/x")).Suggest)
	p.AllowAllURLs = true
	expect(t, p, Allowed, "curl https://other.test")
	expect(t, p, Denied, "curl https://bad.wild.test")
}

func TestOtherTools(t *testing.T) {
	p := local(t, "github, db(query)", "github(merge), shell, read, write")
	for want, requests := range map[Verdict][]Request{
		Allowed: {
			{Server: "github", ServerTool: "get"},
			{Server: "db", ServerTool: "query"},
			{Tool: "task"},
			{Tool: "read_bash"},
			{Tool: "create_pull_request"},
		},
		Unapproved: {
			{Server: "db", ServerTool: "drop"},
			{Tool: "task", Server: "other", ServerTool: "task"},
			{Tool: "stranger"},
		},
		Denied: {{Server: "github", ServerTool: "merge"}, {Tool: "glob"}, bash("ls"), bash("a=1")},
	} {
		for _, r := range requests {
			assert.Equal(t, want, decide(t, p, r).Verdict, "%+v", r)
		}
	}
}
