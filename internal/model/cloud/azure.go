package cloud

import (
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

// The scopes of the tokens that Azure's services accept.
const (
	AzureOpenAIScope  = "https://cognitiveservices.azure.com/.default"
	AzureFoundryScope = "https://ai.azure.com/.default"
)

// Entra signs requests in to Azure with Microsoft Entra ID.
type Entra struct {
	Next  http.RoundTripper
	Scope string
	// Options is nil for the library's defaults.
	Options *azidentity.DefaultAzureCredentialOptions

	credential lazy[azcore.TokenCredential]
}

// RoundTrip implements http.RoundTripper.
func (e *Entra) RoundTrip(original *http.Request) (*http.Response, error) {
	credential, err := e.credential.get(func() (azcore.TokenCredential, error) {
		return azidentity.NewDefaultAzureCredential(e.Options)
	})
	if err != nil {
		return nil, azureFailure(err)
	}
	token, err := credential.GetToken(original.Context(), policy.TokenRequestOptions{Scopes: []string{e.Scope}})
	if err != nil {
		return nil, azureFailure(err)
	}
	request := original.Clone(original.Context())
	request.Header.Set("Authorization", "Bearer "+token.Token)
	return Send(e.Next, request, token.Token)
}

// azureFailure takes a sign-in that got no response for an outage.
func azureFailure(err error) error {
	status := 0
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		status = http.StatusServiceUnavailable
		if failed.RawResponse != nil {
			status = failed.RawResponse.StatusCode
		}
	}
	return signInFailure("Azure", status, err)
}
