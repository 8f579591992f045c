package permission

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzDecide(f *testing.F) {
	for _, command := range []string{
		"git status && rm x", "sh -c 'git tag d'", "cat <<E\n$(ls) \\$a\nE", "find . -exec rm {} +",
		"cd a; cat ../.e{n,x}v > ~/f", "curl -so f https://a.test/$x",
		"a=(1 [2]=b) env -C d xargs -I% git -c a.b=c %",
		"for ((i=0;i<2;i++)); do echo ${a[i]:1:2} $'\\n' @(a); done", "[[ -v a && 1 -eq $b ]]",
		"declare -x a=1 \"$b\"",
		"git config set a.b c", "cat </dev/tcp/a/1", "git submodule foreach 'bash +o x -s'",
	} {
		for _, rule := range []string{"shell(git tag)", "shell(rm -rf:*)", "read(.env)", "write", "url(*.test/a/*)"} {
			f.Add(command, rule)
		}
	}
	lexically := func(_ context.Context, paths []string) (clean []string, _ error) {
		for _, path := range paths {
			clean = append(clean, filepath.Clean(path))
		}
		return clean, nil
	}
	allow := patterns(f, "shell(git:*), write(a)")
	zap := patterns(f, "shell(zap)")
	f.Fuzz(func(t *testing.T, command, list string) {
		rules, err := Parse(list)
		if err != nil {
			return
		}
		verdict := func(p Policy, command string) Verdict {
			p.Root = "/repo"
			p.Home = "/home/me"
			p.Resolve = lexically
			d := decide(t, &p, bash(command))
			require.Equal(t, d.Verdict == Allowed, d.Reason == "", "a refusal has a reason")
			return d.Verdict
		}
		before := verdict(Policy{Allow: allow}, command)
		denied := verdict(Policy{Allow: allow, Deny: rules}, command)
		require.GreaterOrEqual(t, denied, before, "a deny rule never allows more")
		require.GreaterOrEqual(t, verdict(Policy{Allow: allow, Ask: rules}, command), before,
			"an ask rule never allows more")
		require.LessOrEqual(t, verdict(Policy{Allow: slices.Concat(allow, rules)}, command), before,
			"an allow rule never refuses more")

		open := Policy{AllowAllTools: true, AllowAllPaths: true, AllowAllURLs: true, Deny: rules}
		if denied == Denied && before != Denied {
			open.Allow = rules
			require.Equal(t, Denied, verdict(open, command), "deny wins over every allow")
		}
		open.Deny = zap
		require.Equal(t, Denied, verdict(open, "zap\n"+command), "nothing that follows excuses a denied command")
		if verdict(open, command) == Denied {
			require.Equal(t, Denied, verdict(open, "bash -c -- '"+strings.ReplaceAll(command, "'", `'\''`)+"'"),
				"a wrapper hides nothing")
		}
	})
}
