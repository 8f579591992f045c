package permission

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func patterns(t testing.TB, list string) []Pattern {
	parsed, err := Parse(list)
	require.NoError(t, err)
	return parsed
}

// local returns a policy like the default of `handoff run`, in a directory with symlinks that point inside
// and outside it.
func local(t testing.TB, allow, deny string) *Policy {
	base, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	root := filepath.Join(base, "repo")
	require.NoError(t, os.MkdirAll(filepath.Join(root, "sub"), 0o755))
	require.NoError(t, os.MkdirAll(filepath.Join(base, "outside", "deep"), 0o755))
	for link, target := range map[string]string{
		"out":      "../outside/deep",
		"dangling": "../outside/new",
		"alias":    ".env",
		"loop":     "loop",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	return &Policy{Root: root, Home: filepath.Join(base, "home"), Allow: patterns(t, allow), Deny: patterns(t, deny)}
}

func server(t testing.TB, deny string) *Policy {
	p := local(t, "", deny)
	p.AllowAllTools = true
	p.AllowAllPaths = true
	p.AllowAllURLs = true
	return p
}

func bash(command string) Request {
	arguments, _ := json.Marshal(map[string]string{"command": command})
	return Request{Tool: "bash", Arguments: arguments}
}

func decide(t testing.TB, p *Policy, r Request) Decision {
	d, err := p.Decide(t.Context(), r)
	require.NoError(t, err)
	return d
}

func expect(t testing.TB, p *Policy, want Verdict, commands ...string) {
	t.Helper()
	for _, command := range commands {
		d := decide(t, p, bash(command))
		assert.True(t, want == d.Verdict, "%.200q is %s, not %s: %s", command, d.Verdict, want, d.Reason)
	}
}

func TestWhatCopilotWasSeenToDo(t *testing.T) {
	git := local(t, "shell(git:*)", "")
	expect(t, git, Allowed, "git log | head", "git log 2>&1", "git log > /dev/null", "git hash-object --stdin < x",
		"FOO=1 git status", "git -C . status", "cd . && git status", "git rm")
	expect(t, git, Unapproved, "git status && rm x", "git status; rm x", "git log | sh", "echo $(rm x)",
		"git log $(rm x)", "git log `rm x`", "git log > f", "git log >> f", "/usr/bin/git status", "gitea", "git log (")
	expect(t, local(t, "", ""), Allowed, "ls", "git status")
	expect(t, local(t, "", ""), Unapproved, "touch x")
	expect(t, local(t, "shell(git:*), write", ""), Allowed, "git log > f", "git log --output=f")
	expect(t, server(t, "shell(git tag)"), Denied, "git tag a", "git -C . tag")

	// Copilot lets these commands run, but Handoff does not.
	expect(t, git, Unapproved, "git log --output=f", "git -c alias.t='!touch f' t")
	expect(t, server(t, "shell(git tag)"), Denied, "sh -c 'git tag d'")
}

func TestAllowPatternForms(t *testing.T) {
	p := local(t, "shell(rm), shell(git push), shell(npm test), shell(go test:*), shell(./build.sh *)", "")
	expect(t, p, Allowed, "rm -rf x", "git push origin main", "git -C sub push", "npm test", "'npm' \"test\"",
		"go test ./...", "go test", "./build.sh fast", "timeout 5m env CGO_ENABLED=0 go test ./... 2>&1 | tail -n 5")
	expect(t, p, Unapproved, "rmdir x", "git commit", "npm test -- --watch", "npm", "go testx", "go run .", "./rm x",
		"build.sh", "sudo rm x")
	expect(t, local(t, "shell", ""), Allowed, "anything | sh", "PATH=. x", "git -c alias.t=x t")
	expect(t, local(t, "shell", ""), Unapproved, "echo x > f")
}

func TestEveryCommandOfALineNeedsApproval(t *testing.T) {
	expect(t, local(t, "shell(git:*), shell(sh), shell(xargs), shell(find)", ""), Unapproved, "(rm x)", "{ rm x; }",
		"ls || rm x", "ls & rm x", "ls\nrm x", "ls <(rm x)", "f() { rm x; }", "a=$(rm x)", "export a=$(rm x)",
		"cat <<E\n$(rm x)\nE", "cat <<< $(rm x)", "if true; then rm x; fi", "while rm x; do :; done",
		"for a in $(rm x); do :; done", "case $(rm x) in a) ;; esac", "echo ${a:-$(rm x)}", "[[ $(rm x) ]]",
		"time rm x", "ls > $(rm x)", "echo ${a:$(rm x)}", "sh -c 'rm x'", "ls | xargs rm", `find . -exec rm {} \;`,
		"ls | sh", "ls # \\\nrm x", "echo $(ls # \\\nrm x)", "ls a\r#; rm x", `echo "${a:-'$(rm x)'}"`)
	expect(t, local(t, "", ""), Allowed, "cat <<'E'\n$(rm x)\nE", "echo '$(rm x)'", "ls # rm x")
}

func TestAllowRulesAdmitOnlyWhatTheyMean(t *testing.T) {
	p := local(t, "shell(git:*), shell(go:*), shell(find:*)", "")
	expect(t, p, Unapproved, "git -c core.fsmonitor=x status", "git --exec-path=. x",
		"git --config-env=core.pager=X log", "git config core.hooksPath h", "git config alias.t '!x'", "git config -e",
		"git rebase -x 'touch f' main", "git rebase --exe=ls main", "git bisect run ls", "git submodule foreach ls",
		"git fetch --upload-pack=x .", "git grep -Otouch x", "git diff --output f", "git log $flag",
		"git log {--output=f,}", "git $sub", "git clone -u x a b", "git archive -o f HEAD", "go test -exec x",
		"find . -delete", "find . -fprint f", "PATH=. git status", "PATH=.; git status",
		"export LD_PRELOAD=x; git status", "env GIT_SSH_COMMAND=x git fetch", "GIT_CONFIG_COUNT=1 git status",
		"for PATH in .; do git status; done", "printf -v PATH .; git status", "declare -n a=PATH", "git log &> f",
		"git log >| f", "git log >& f", "git log 3<> f", "> f", "a='b[$(rm x)]'; echo $((a))", "test -v 'a[$(rm x)]'")
	expect(t, p, Allowed, "git -c user.name=A commit -m 'rm /etc; see https://a.test'",
		"git config user.email a@b.test", "git config --get alias.t", "git commit -m \"$(cat <<'E'\nFix `a`\nE\n)\"",
		"GIT_PAGER=cat git log", "GIT_AUTHOR_NAME=A git commit", "git add *.go", "git log -- \"$f\"",
		"git diff --output-indicator-new=x", "go test -run '/Sub|^X$' ./...", "find . -name '*.go' -exec git add {} +",
		"echo $((1 + 2))")
	expect(t, local(t, "shell(git bisect run:*), shell(go:*)", ""), Allowed, "git bisect run go test")
}

func TestGitWritesFilesOfItsOwnOnlyWhereWritingIsAllowed(t *testing.T) {
	writers := []string{
		"git format-patch -1",
		"git format-patch -o new -1",
		"git format-patch --output-directory=new -1",
		"git -C sub format-patch HEAD~2",
		"git bugreport",
		"git diagnose -o new",
		"git bundle create b HEAD",
		"git bundle create -q b HEAD",
		"git fast-export --export-marks=m HEAD",
		"git checkout-index -a --prefix=new/",
		"git read-tree --index-output=i HEAD",
		"git mailsplit -onew mbox",
		"git mailinfo msg patch",
		"git unpack-file a",
		"git pack-objects p",
		"git merge-file a b c",
		"git interpret-trailers --in-place a",
		"git config -f c user.name A",
	}
	expect(t, local(t, "shell(git:*)", ""), Unapproved, writers...)
	expect(t, local(t, "shell(git:*), write", ""), Allowed, writers...)
	expect(t, server(t, "write"), Denied, writers...)
	expect(t, local(t, "shell(git:*)", ""), Allowed, "git format-patch --stdout -1", "git bundle verify b",
		"git bundle create - HEAD", "git merge-file -p a b c", "git apply fix.patch", "git checkout main")
	expect(t, local(t, "shell(git:*), write(new)", ""), Allowed, "git format-patch -o new -1")
	expect(t, local(t, "shell(git:*), write(new)", ""), Unapproved, "git format-patch -1", "git apply --unsafe-paths p")
}

func TestReadOnlyCommands(t *testing.T) {
	p := local(t, "", "")
	expect(t, p, Allowed, "ls -la sub/*.go", "cat a | sort -u | uniq -c | head -n 3", "grep -rn '/etc/.*' .",
		"rg -g '*.go' /api/", "wc -l ./*.go", "echo 'a # b' \\\n c", "sed -n '1,20p' a", "find . -name '*.go' -type f",
		"git diff HEAD~1 -- sub", "git branch -a", "cut -d / -f 1 a", "echo /etc/passwd $X", "set -euo pipefail; pwd",
		`[ -f a ] && echo yes`, "command -v go", `printf '%s\n' "$a"`, "git show HEAD:a")
	expect(t, p, Unapproved, "sort -o f a", "sort -uof a", "sort --out=f a", "sort --compress-program=x a", "uniq a b",
		"sed -i s/a/b/ a", "sed -n '1w f' a", "sed -n 1p -i a", "rg --pre x y", "grep -R x .", "find -L .", "find $x",
		"git branch -D a", "git branch new", "git tag v1", "git diff --ext-diff", "cat $f", "cat o*/x", "cat < $f",
		"cd \"$d\" && cat a", "./ls", "env", "tee f", "awk 1 a", "set -k", "cd() { :; }; cd sub && cat ../x",
		`git -C "$d" log -p`, "wc -l *", "printf %n PATH", ": ${CDPATH:=/}; cd etc && cat x")
	expect(t, local(t, "shell(git:*), write", ""), Unapproved, `git log --output="$f"`)
	expect(t, p, Denied, "git diff --pretty /etc/x /dev/null", "git diff '/etc/a b' /dev/null", "git blame -S /etc/x a",
		"cd none || exit < none; cat ../x")
	expect(t, local(t, "shell(grep)", ""), Allowed, "grep -R x .", "grep x *.go")
}

func TestDenyRulesLookThroughWrappers(t *testing.T) {
	p := server(t, "shell(git tag)")
	expect(t, p, Denied, `bash -lc "git tag d"`, "bash -euo pipefail -c 'git tag'", "bash +x -c -- 'git tag'",
		"eval git tag", "eval 'git' \"tag\"", "env A=1 git tag", "env -u A -- git tag", "command git tag",
		"exec git tag", "echo a | xargs -n 1 git tag", "echo tag | xargs git", "xargs -I% git % x",
		`find . -exec git tag {} \;`, "timeout -s KILL 5 git tag", "nohup git tag &", "sudo -Eu me git tag",
		"nice -n5 git tag", "/usr/bin/git tag", "/usr/lib/git-core/git-tag", `g\it 't'"ag"`,
		"git --git-dir .git --no-pager tag", "git -c a.b=c tag", "{git,tag}", "git {tag,x}", "git t?g", "git ta\\\ng",
		"sh <<E\ngit tag\nE", "bash <<< 'git tag'", "trap 'git tag' EXIT", "watch -n 1 git tag", "flock f -c 'git tag'",
		"git rebase -x 'git tag a'", "git submodule foreach git tag", "git bisect run git tag",
		"GIT_EDITOR='git tag' git commit", "git -c core.pager='git tag' log", `sh -c "sh -c 'env git tag'"`,
		`"$(dirname x)/git" tag`, "busybox sh -c 'git tag'")
	// These commands could run anything, so the deny rule applies.
	expect(t, p, Denied, "$g tag", `"$g" tag`, "git $t", `git "$t"`, "$(echo git) tag", "echo x | sh",
		"echo x | bash -s", "sh < f", `sh -c "$x"`, `eval "$x"`, "source <(echo x)", ". /dev/stdin", "/usr/bin/gi? tag",
		`$'\x67it' tag`, "env -S 'git tag'", "git -c alias.t=tag t", "git config alias.t tag", `f() { git "$@"; }`,
		"alias t=x", "hash -p /usr/bin/git g", "git tag (", "echo ${a@P}", "a='b[$(git tag)]'; echo $((a))",
		"xargs sh -c", "HOME=git; $HOME tag")
	expect(t, p, Allowed, "git log --grep tag", "git commit -m tag", "echo git tag", "git --no-pager log tag",
		`git -C "$d" status`, "git tags", "sh -c 'git status'", "bash build.sh tag", "source venv/bin/activate",
		`"$(go env GOPATH)/bin/lint" run`, "i=$((i + 1))", "ls | xargs wc -l", "git log $range",
		"cat <<'E'\ngit tag\nE")
}

func TestDenyRulesIgnoreOrderAndExtraArguments(t *testing.T) {
	p := server(t, "shell(rm -rf), shell(git push --force), shell(npm publish), shell(npm run deploy:*)")
	expect(t, p, Denied, "rm -rf x", "rm -fr x", "rm x -r -f", "rm $flags x", "git push origin --force",
		"git push --forc", "npm publish --tag x", "npm --prefix sub publish", "npm run deploy:prod")
	expect(t, p, Allowed, "rm -r x", "git push origin", "npm install publish", "npm run build")
}

func TestAskRulesAndTheirExceptions(t *testing.T) {
	p := server(t, "shell(git push --force)")
	p.Ask = patterns(t, "shell, shell(git push)")
	p.Allow = patterns(t, "shell(go:*), shell(git:*)")
	expect(t, p, Allowed, "go test ./...", "git status && A=1 timeout 5 go vet")
	expect(t, p, Asked, "make", "go test && make", "git push", "git -c core.fsmonitor=true status", "PATH=. go test")
	expect(t, p, Denied, "make; git push --force")
}

func TestRefusalsNameThePartAndTheRule(t *testing.T) {
	assert.Equal(t, Decision{
		Verdict: Unapproved,
		Kind:    Shell,
		Reason:  "No rule allows running `rm x`.",
		Suggest: "--allow-tool='shell(rm:*)'",
	},
		decide(t, local(t, "shell(git:*)", ""), bash("git status && rm x")))
	assert.Equal(t,
		Decision{Verdict: Denied, Kind: Shell, Reason: "The rule shell(git tag) denies running `git tag d`."},
		decide(t, server(t, "shell(git tag)"), bash("ls; sh -c 'git tag d'")))
	assert.Equal(t, Decision{
		Verdict: Unapproved,
		Kind:    Write,
		Reason:  "No rule allows writing `f`.",
		Suggest: "--allow-tool=write",
	},
		decide(t, local(t, "", ""), bash("ls > f")))
}

// hugeCommands yields the commands that make the parser or the scanner do the most work for their size.
func hugeCommands(yield func(name, command string) bool) {
	for _, piece := range []string{
		"(", "$(", "${a:-", "\"$(", "if ", "! ", "env ", "eval ", "a&&", "a|", "{a,b}", "{", "a ", "cd a;", "-a ",
		"http://", "$((1+", "a/", "\\", "f() ", "xargs -I a ", "find -exec ", "git -C a ", "[[ a && ", "a=1 ",
		"git rebase -x ", "time ",
	} {
		for _, size := range []int{100 << 10, 2 << 20} {
			if !yield(fmt.Sprintf("%d bytes of %q", size, piece), strings.Repeat(piece, size/len(piece))+";rm x") {
				return
			}
		}
	}
}

func BenchmarkHugeCommands(b *testing.B) {
	p := server(b, "shell(rm), read(.env)")
	var slowest time.Duration
	for name, command := range hugeCommands {
		started := time.Now()
		expect(b, p, Denied, command)
		slowest = max(slowest, time.Since(started))
		assert.Less(b, time.Since(started), 3*time.Second, name)
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
}

func TestHugeCommandsAreJudged(t *testing.T) {
	p := server(t, "shell(rm), read(.env)")
	for _, command := range hugeCommands {
		expect(t, p, Denied, command)
	}
	expect(t, p, Allowed, "cat > f <<'E'\n"+strings.Repeat("func f() {}\n", 8000)+"E")
}
