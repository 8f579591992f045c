package cloud_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	awsSecret  = "the-aws-secret-key"
	awsSession = "the-aws-session-token"
	bedrockKey = "the-bedrock-api-key"
	profileARN = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-sonnet-4-5-20250929-v1:0"
)

var signedAs = regexp.MustCompile(
	`^AWS4-HMAC-SHA256 Credential=AKID/(\d+/eu-west-1/bedrock/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`)

// checkSignature works out Signature Version 4 from the request as it arrived, without Amazon's signer.
func checkSignature(r *http.Request, body []byte) (canonical string, ok bool) {
	parts := signedAs.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return "", false
	}
	scope, signed, signature := parts[1], parts[2], parts[3]
	r.Header.Set("Host", r.Host)
	canonical = "POST\n" + strings.ReplaceAll(r.RequestURI, "%", "%25") + "\n\n"
	for name := range strings.SplitSeq(signed, ";") {
		canonical += name + ":" + r.Header.Get(name) + "\n"
	}
	canonical += fmt.Sprintf("\n%s\n%x", signed, sha256.Sum256(body))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x",
		r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + awsSecret)
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return canonical, hex.EncodeToString(key) == signature
}

func frame(t *testing.T, kind, name string, payload any) []byte {
	var message eventstream.Message
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	message.Payload, _ = json.Marshal(payload)
	var encoded bytes.Buffer
	require.NoError(t, eventstream.NewEncoder().Encode(&encoded, message))
	return encoded.Bytes()
}

func chunks(t *testing.T, events ...string) (stream []byte) {
	for _, data := range events {
		stream = append(stream, frame(t, "event", "chunk", map[string][]byte{"bytes": []byte(data)})...)
	}
	return stream
}

// bedrock sets up credentials, and returns a model on a stand-in that checks them and then answers with the stream.
func bedrock(t *testing.T, stream []byte) model.Config {
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "AKID")
	t.Setenv("AWS_SECRET_ACCESS_KEY", awsSecret)
	t.Setenv("AWS_SESSION_TOKEN", awsSession)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if canonical, ok := checkSignature(r, body); !ok && r.Header.Get("Authorization") != "Bearer "+bedrockKey {
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode(map[string]string{
				"message": "It should have been " + canonical[strings.Index(canonical, "x-amz-date"):],
			})
			return
		}
		assert.Equal(t, "/model/"+profileARN+"/invoke-with-response-stream", r.URL.Path)
		assert.Equal(t, 3, strings.Count(r.RequestURI, "/"))
		assert.Empty(t, r.Header.Get("X-Api-Key"))
		var fields map[string]any
		assert.NoError(t, json.Unmarshal(body, &fields))
		assert.Equal(t, "bedrock-2023-05-31", fields["anthropic_version"])
		assert.NotContains(t, fields, "model")
		assert.NotContains(t, fields, "stream")
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, _ = w.Write(stream)
	})
	return model.Config{Cloud: model.Bedrock, Model: profileARN, BaseURL: url}
}

func TestBedrockTakesASignatureOrAKey(t *testing.T) {
	cfg := bedrock(t, chunks(t, claudeSaysOK...))
	for _, cfg.APIKey = range []string{"", bedrockKey} {
		reply, err := ask(t, connect(t, cfg))
		require.NoError(t, err)
		assert.Equal(t, "OK", reply.Text)
		assert.Equal(t, model.Usage{Input: 7, Output: 2, CacheRead: 90}, reply.Usage)
	}
}

func TestBedrocksFailuresInAStream(t *testing.T) {
	begun := chunks(t, claudeSaysOK[:3]...)
	exception := func(name string) []byte { return frame(t, "exception", name, map[string]string{"message": "No."}) }
	for name, c := range map[string]struct {
		end  []byte
		kind fault.Kind
	}{
		"throttled": {exception("throttlingException"), fault.RateLimited},
		"invalid":   {exception("validationException"), fault.Deterministic},
		"failing":   {exception("modelStreamErrorException"), fault.Transient},
		"cut":       {chunks(t, claudeSaysOK[3])[:20], fault.Transient},
	} {
		_, err := ask(t, connect(t, bedrock(t, append(bytes.Clone(begun), c.end...))))
		require.Error(t, err, name)
		assert.Equal(t, c.kind, fault.Of(err).Kind, name)
	}
}

func TestBadAWSCredentialsNeedAPersonAndStayOutOfErrors(t *testing.T) {
	cfg := bedrock(t, nil)
	requireRefusal := func(reason string) {
		t.Helper()
		_, err := ask(t, connect(t, cfg))
		require.ErrorContains(t, err, reason)
		assert.NotContains(t, err.Error(), awsSession)
		assert.Equal(t, fault.Deterministic, fault.Of(err).Kind)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	requireRefusal("refused the machine's credentials")
	requireRefusal("x-amz-security-token:***")

	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	requireRefusal("signing in to AWS")

	t.Setenv("AWS_CONFIG_FILE", writeFile(t, []byte("[default]\ncredential_process = echo "+awsSession+"\n")))
	requireRefusal("credential_process failed")
}
