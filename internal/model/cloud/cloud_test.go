package cloud_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/golang-jwt/jwt/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/cloud"
)

const accessToken = "the-clouds-access-token"

// claudeSaysOK is a whole reply in Anthropic's events.
var claudeSaysOK = []string{
	`{"type":"message_start","message":{"usage":{"input_tokens":7,"cache_read_input_tokens":90}}}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"OK"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`,
	`{"type":"message_stop"}`,
}

// TestMain removes the machine's own cloud settings, so that no library looks beyond a test's stand-ins.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if prefix, _, _ := strings.Cut(name, "_"); prefix == "AWS" || prefix == "AZURE" || prefix == "GOOGLE" {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED":      "true",
		"AWS_CONFIG_FILE":                os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE":    os.DevNull,
		"GOOGLE_APPLICATION_CREDENTIALS": os.DevNull,
		"AZURE_TOKEN_CREDENTIALS":        "EnvironmentCredential",
	} {
		os.Setenv(name, value)
	}
	m.Run()
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func connect(t *testing.T, cfg model.Config) model.Client {
	client, err := model.New(cfg.WithDefaults())
	require.NoError(t, err)
	return client
}

func ask(t *testing.T, client model.Client) (model.Reply, error) {
	return client.Complete(
		t.Context(),
		model.Request{Messages: []model.Message{{Role: model.RoleUser, Text: "Hi"}}},
		nil,
	)
}

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// serviceAccount sets up Google's credentials with a token service that checks their signature, and counts its tokens.
func serviceAccount(t *testing.T, status *atomic.Int32) *atomic.Int32 {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	var issued atomic.Int32
	tokenURL := serve(t, func(w http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		_, err := jwt.ParseWithClaims(r.FormValue("assertion"), claims,
			func(*jwt.Token) (any, error) { return &key.PublicKey, nil })
		assert.NoError(t, err)
		assert.Equal(t, "https://www.googleapis.com/auth/cloud-platform", claims["scope"])
		if status.Load() != 0 {
			http.Error(w, `{"error":"invalid_grant"}`, int(status.Load()))
			return
		}
		issued.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, accessToken)
	})
	private := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	account, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "a@p.example", "private_key": string(private), "token_uri": tokenURL,
	})
	require.NoError(t, err)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", writeFile(t, account))
	return &issued
}

func TestVertex(t *testing.T) {
	var tokenStatus atomic.Int32
	issued := serviceAccount(t, &tokenStatus)
	const location = "/v1/projects/p/locations/global"
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, location+"/publishers/anthropic/models/claude-opus-4-5@20251101:streamRawPredict", r.URL.Path)
		assert.Equal(t, "Bearer "+accessToken, r.Header.Get("Authorization"))
		var body map[string]any
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		assert.Subset(t, body, map[string]any{"anthropic_version": "vertex-2023-10-16", "stream": true})
		assert.NotContains(t, body, "model")
		for _, data := range claudeSaysOK {
			fmt.Fprintf(w, "data: %s\n\n", data)
		}
	})
	client := connect(t, model.Config{Cloud: model.Vertex, Model: "claude-opus-4-5@20251101", BaseURL: url + location})

	for status, kind := range map[int32]fault.Kind{400: fault.Deterministic, 503: fault.Transient} {
		tokenStatus.Store(status)
		_, err := ask(t, client)
		assert.ErrorContains(t, err, "signing in to Google Cloud")
		assert.Equal(t, kind, fault.Of(err).Kind)
	}
	tokenStatus.Store(0)
	for range 2 {
		reply, err := ask(t, client)
		require.NoError(t, err)
		assert.Equal(t, "OK", reply.Text)
	}
	assert.EqualValues(t, 1, issued.Load())
}

// entraTenant sets up Azure's credentials, and returns options that reach only their token service.
func entraTenant(t *testing.T, clientSecret string) *azidentity.DefaultAzureCredentialOptions {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"issuer":"%[1]s/v2.0","token_endpoint":"%[1]s/token","authorization_endpoint":"%[1]s/a"}`,
				"https://"+r.Host+"/tenant")
		case r.FormValue("client_secret") != "right-secret":
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error":"invalid_client"}`)
		default:
			assert.Contains(t, r.FormValue("scope"), cloud.AzureOpenAIScope)
			fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, accessToken)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("AZURE_AUTHORITY_HOST", server.URL)
	t.Setenv("AZURE_TENANT_ID", "tenant")
	t.Setenv("AZURE_CLIENT_ID", "client")
	t.Setenv("AZURE_CLIENT_SECRET", clientSecret)
	return &azidentity.DefaultAzureCredentialOptions{
		ClientOptions:            azcore.ClientOptions{Transport: server.Client()},
		DisableInstanceDiscovery: true,
	}
}

func TestEntra(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+accessToken, r.Header.Get("Authorization"))
		http.Error(w, "no role for "+r.Header.Get("Authorization"), http.StatusForbidden)
	})
	signInWith := func(clientSecret string) (*http.Response, error) {
		entra := &cloud.Entra{
			Next: http.DefaultTransport, Scope: cloud.AzureOpenAIScope, Options: entraTenant(t, clientSecret),
		}
		return (&http.Client{Transport: entra}).Get(url)
	}
	res, err := signInWith("right-secret")
	require.NoError(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	assert.Equal(t, "no role for Bearer ***\n", string(body))

	_, err = signInWith("wrong-secret") //nolint:bodyclose // There is no response.
	require.ErrorContains(t, err, "signing in to Azure")
	assert.NotContains(t, err.Error(), "wrong-secret")
	assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
}

func TestAzureWithoutCredentialsNeedsAPerson(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request went out without a token") })
	_, err := ask(t, connect(t, model.Config{Cloud: model.Azure, BaseURL: url}))
	require.ErrorContains(t, err, "signing in to Azure")
	assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
}

func TestExtraHeadersAndAnAPIVersion(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/openai/deployments/d/chat/completions?api-version=2024-10-21", r.RequestURI)
		assert.Equal(t, "the-azure-key", r.Header.Get("Api-Key"))
		assert.Empty(t, r.Header.Get("Authorization"))
		http.Error(w, r.Header.Get("X-Team")+" sent "+r.Header.Get("Gateway-Auth"), http.StatusTeapot)
	})
	_, err := ask(t, connect(t, model.Config{
		Provider: model.OpenAI, APIKey: "the-azure-key", BaseURL: url + "/openai/deployments/d/?api-version=2024-10-21",
		Headers: "x-team: payments-platform\r\n\r\nGateway-Auth: Bearer the-gateways-own-key\r\n",
	}))
	assert.ErrorContains(t, err, "payments-platform sent Bearer ***")
}
