package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// Bedrock sends requests for Claude to Amazon Bedrock.
type Bedrock struct {
	Next  http.RoundTripper
	Model string
	// APIKey, if set, is one of Bedrock's own keys. It takes the place of a signature.
	APIKey string

	config lazy[aws.Config]
}

// RoundTrip implements http.RoundTripper.
func (b *Bedrock) RoundTrip(original *http.Request) (*http.Response, error) {
	request, body, err := asCloudRequest(original, "bedrock-2023-05-31", "model", "stream")
	if err != nil {
		return nil, err
	}
	// The model may be an ARN, whose slash must not split the path.
	base := strings.TrimSuffix(request.URL.Path, messagesPath)
	request.URL.Path = base + "/model/" + b.Model + "/invoke-with-response-stream"
	request.URL.RawPath = base + "/model/" + url.QueryEscape(b.Model) + "/invoke-with-response-stream"
	if b.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+b.APIKey)
	} else if err := b.sign(request, body); err != nil {
		return nil, awsFailure(err)
	}
	res, err := Send(b.Next, request, request.Header.Get("X-Amz-Security-Token"), request.Header.Get("Authorization"))
	if err == nil && res.Header.Get("Content-Type") == "application/vnd.amazon.eventstream" {
		res.Body = newBedrockStream(res.Body)
	}
	return res, err
}

func (b *Bedrock) sign(request *http.Request, body []byte) error {
	ctx := request.Context()
	loaded, err := b.config.get(func() (aws.Config, error) {
		return config.LoadDefaultConfig(context.WithoutCancel(ctx),
			config.WithDefaultRegion(regionIn(request.URL.Hostname())), config.WithLogger(logging.Nop{}))
	})
	if err != nil {
		return err
	}
	region := cmp.Or(regionIn(request.URL.Hostname()), loaded.Region)
	if region == "" {
		return errors.New("neither the base URL nor AWS_REGION names a region")
	}
	credentials, err := loaded.Credentials.Retrieve(ctx)
	if err != nil {
		return err
	}
	hash := sha256.Sum256(body)
	return v4.NewSigner().
		SignHTTP(ctx, credentials, request, hex.EncodeToString(hash[:]), "bedrock", region, time.Now())
}

var regionLabel = lazyregexp.New(`\.[a-z]{2,4}(-[a-z]+)+-\d\.`)

// regionIn returns the region that a host's name holds, or "".
func regionIn(host string) string {
	return strings.Trim(regionLabel.FindString(host), ".")
}

func awsFailure(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		// The library's error may quote what the process printed, which holds the credentials.
		err = errors.New("the profile's credential_process failed")
	}
	status := 0
	if refused, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		status = refused.HTTPStatusCode()
	}
	return signInFailure("AWS", status, err)
}
