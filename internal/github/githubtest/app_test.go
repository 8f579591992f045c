package githubtest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func signJWT(key *rsa.PrivateKey, issuer int64, lifetime time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"iss":%d,"iat":%d,"exp":%d}`, issuer, time.Now().Unix(),
		time.Now().Add(lifetime).Unix())
	signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	return signed + "." + encode(must(rsa.SignPKCS1v15(rand.Reader, key, crypto.SHA256, digest[:])))
}

func (s *Server) ask(token, method, path, body string) *httptest.ResponseRecorder {
	req := httptest.NewRequest(method, apiPrefix+path, strings.NewReader(body))
	resp := httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	s.serveAPI(resp, req)
	return resp
}

func (a *App) mint(body string) (status int, bearer User) {
	path := fmt.Sprintf("/app/installations/%d/access_tokens", a.installations[0].id)
	resp := a.server.ask(signJWT(appKey(), a.ID, time.Minute), http.MethodPost, path, body)
	err := json.Unmarshal(resp.Body.Bytes(), &bearer)
	return resp.Code, must(bearer, err)
}

func TestOnlyAValidJWTIsAnApp(t *testing.T) {
	server, _ := start(t, RepoConfig{})
	app := server.AddApp(AppConfig{})
	assert.Equal(t, http.StatusOK,
		server.ask(signJWT(appKey(), app.ID, time.Minute), http.MethodGet, "/app/installations", "").Code)
	for name, token := range map[string]string{
		"another key":    signJWT(must(rsa.GenerateKey(rand.Reader, 1024)), app.ID, time.Minute),
		"another issuer": signJWT(appKey(), app.ID+1, time.Minute),
		"expired":        signJWT(appKey(), app.ID, -time.Second),
		"too long-lived": signJWT(appKey(), app.ID, 11*time.Minute),
		"a user's token": server.AddUser("writer").Token,
	} {
		assert.Equal(t, http.StatusUnauthorized, server.ask(token, http.MethodGet, "/app/installations", "").Code, name)
	}
}

func TestATokenIsLimitedInTheAPIAndInGit(t *testing.T) {
	server, repo := start(t, RepoConfig{})
	other := must(server.AddRepo(RepoConfig{Name: "acme/other"}))
	app := server.AddApp(AppConfig{})
	app.Install(repo, other)
	for _, excessive := range []string{`{"repositories":["absent"]}`, `{"permissions":{"checks":"write"}}`} {
		status, _ := app.mint(excessive)
		assert.Equal(t, http.StatusUnprocessableEntity, status, excessive)
	}
	_, reader := app.mint(`{"repositories":["widgets"],"permissions":{"contents":"read"}}`)
	_, writer := app.mint(`{"permissions":{"contents":"write"}}`)
	_, full := app.mint(`{}`)
	for path, want := range map[string]int{
		"/repos/acme/widgets/branches": 200, "/repos/acme/widgets/issues": 403, "/repos/acme/other": 404, "/user": 403,
	} {
		assert.Equal(t, want, server.ask(reader.Token, http.MethodGet, path, "").Code, path)
	}

	dir := t.TempDir()
	git := func(args ...string) error {
		_, err := server.git(dir, nil, args...)
		return err
	}
	push := func(as User) error { return git("push", repo.GitURL(as), "HEAD:refs/heads/topic") }
	require.NoError(t, git("clone", repo.GitURL(reader), "."))
	require.ErrorContains(t, git("ls-remote", other.GitURL(reader)), "not found")
	require.NoError(t, git("commit", "--allow-empty", "-m", "Start"))
	require.ErrorContains(t, push(reader), "Write access to repository not granted")
	require.NoError(t, push(writer))

	require.NoError(t, os.MkdirAll(filepath.Join(dir, ".github/workflows"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".github/workflows/ci.yml"), []byte("on: push\n"), 0o600))
	require.NoError(t, git("add", "."))
	require.NoError(t, git("commit", "-m", "Add CI"))
	require.ErrorContains(t, push(writer),
		"refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`")
	require.NoError(t, push(full))
	server.ExpireTokens()
	require.ErrorContains(t, push(full), "Authentication failed")
}
