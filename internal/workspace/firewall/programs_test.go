package firewall

import (
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// publishScript lays out a git repository, an npm package, a Go module and a crate index.
const publishScript = `
git init -q source && git -C source -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m served-by-git
git clone -q --bare source o/r.git && git -C o/r.git config http.receivepack true
mkdir package && echo '{"name":"tiny","version":"1.0.0"}' >package/package.json && tar czf tiny.tgz package
echo '{"name":"tiny","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"tiny","version":"1.0.0",
	"dist":{"tarball":"https://pkg.test/tiny.tgz"}}}}' >tiny
mkdir -p mod.test/m/@v && cd mod.test/m/@v && echo 'module mod.test/m' >v1.0.0.mod &&
	echo '{"Version":"v1.0.0"}' >v1.0.0.info
git init -q ../tree && cp v1.0.0.mod ../tree/go.mod && git -C ../tree add .
git -C ../tree archive --format=zip --prefix=mod.test/m@v1.0.0/ $(git -C ../tree write-tree) >v1.0.0.zip && cd ../../..
echo '{"dl":"https://pkg.test/dl"}' >config.json && mkdir -p ti/ny
printf '{"name":"tiny","vers":"1.0.0","deps":[],"cksum":"%064d","features":{},"yanked":false}\n' 0 >ti/ny/tiny
echo served-file >file`

func TestRealProgramsFetchFromASandbox(t *testing.T) {
	published := t.TempDir()
	work := t.TempDir()
	publish := exec.Command("sh", "-ec", publishScript)
	publish.Dir = published
	output, err := publish.CombinedOutput()
	require.NoError(t, err, string(output))
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	n := newInternet(t, func(w http.ResponseWriter, req *http.Request) {
		if req.Host == "github.com" {
			backend := &cgi.Handler{
				Path: git,
				Args: []string{"http-backend"},
				Env:  []string{"GIT_PROJECT_ROOT=" + published, "GIT_HTTP_EXPORT_ALL=1"},
			}
			backend.ServeHTTP(w, req)
			return
		}
		http.FileServer(http.Dir(published)).ServeHTTP(w, req)
	}, httpproxy.Config{})
	require.NoError(t, os.WriteFile(filepath.Join(work, "Get.java"),
		[]byte(`class Get { public static void main(String[] a) throws Exception {
		java.net.URI.create(a[0]).toURL().openStream().transferTo(System.out); } }`),
		0o644))

	box, err := (&sandbox.Launcher{Mode: sandbox.Bubblewrap}).Start(sandbox.Spec{
		Work: sandbox.Mount{Host: work, Inside: sandbox.WorkDir, Writable: true}, Scratch: t.TempDir(),
		Network: n.firewall.Network(Policy{GitHubURL: "https://github.com", Rules: rules(t, "pkg.test")}, n.record),
	})
	require.NoError(t, err)
	defer box.Close()
	run := func(t *testing.T, script string) (string, int) {
		var output strings.Builder
		exit, err := box.Run(t.Context(), sandbox.Command{Args: []string{"sh", "-c", script}, MergeStderr: true},
			&output)
		require.NoError(t, err)
		return output.String(), exit.Code
	}
	for _, c := range []struct{ name, needs, script, want string }{
		{"curl", "curl -V", "curl -sS https://pkg.test/file", "served-file"},
		{"blocked host", "curl -V", "curl -sS https://other.test/", "https://other.test is not on the allowlist"},
		{"git", "git version", "git clone -q https://github.com/o/r.git && git -C r log", "served-by-git"},
		{"blocked push", "git version", "git -C r push origin HEAD:refs/heads/new", "403"},
		{
			"npm", "command -v npm", "npm install --no-audit --no-update-notifier --registry https://pkg.test tiny",
			"added 1 package",
		},
		{
			"own loopback", "node -v && curl -V",
			`node -e 'const s = http.createServer((_, r) => r.end("own server")).listen(8123, "127.0.0.1", () =>
			child_process.exec("curl -sS localhost:8123", (_, out) => { console.log(out); s.close() }))'`,
			"own server",
		},
		{
			"node's warnings", "node -v",
			`node -e 'process.emitWarning("proxy", {code: "UNDICI-EHPA"}); process.emitWarning("own")' 2>&1 | head -1`,
			"Warning: own",
		},
		{
			"go", "go version",
			"GOPROXY=https://pkg.test GOSUMDB=off GOFLAGS=-modcacherw go mod download -json mod.test/m@v1.0.0",
			`"Sum": "h1:`,
		},
		{
			"python", "python3 -V",
			`python3 -c 'import urllib.request as u; print(u.urlopen("https://pkg.test/file").read())'`, "served-file",
		},
		{
			"java", "java --describe-module jdk.compiler",
			"java -XX:TieredStopAtLevel=1 Get.java https://pkg.test/file", "served-file",
		},
		{
			"cargo", "cargo -V",
			`cargo new -q --vcs none app && cd app &&
			echo 'tiny = { version = "1", registry = "own" }' >>Cargo.toml &&
			CARGO_REGISTRIES_OWN_INDEX=sparse+https://pkg.test/ cargo generate-lockfile && cat Cargo.lock`,
			`name = "tiny"`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, code := run(t, c.needs); code != 0 {
				t.Skipf("%q fails in the sandbox", c.needs)
			}
			output, _ := run(t, c.script)
			require.Contains(t, output, c.want)
		})
	}
	require.Contains(t, n.blocked(), Request{
		Method:     "POST",
		Scheme:     "https",
		Host:       "github.com",
		Port:       443,
		Path:       "/o/r.git/git-receive-pack",
		Reason:     "github.com is read-only, and this POST could write to it",
		Suggestion: "https://github.com/o/r.git/git-receive-pack/",
	})
	require.NoFileExists(t, filepath.Join(published, "o/r.git/refs/heads/new"))
}
