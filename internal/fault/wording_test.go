package fault_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
)

func TestAFailedConnectionIsExplainedWithItsCauseAndANextStep(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/hang-up" {
			panic(http.ErrAbortHandler)
		}
		<-r.Context().Done()
	}))
	defer server.Close()
	gone := httptest.NewServer(nil)
	gone.Close()
	failure := func(address string, patience time.Duration) error {
		response, err := (&http.Client{Timeout: patience}).Get(address)
		if err == nil {
			require.NoError(t, response.Body.Close())
		}
		return fmt.Errorf("calling the model: %w", err)
	}
	unknown := &net.OpError{Op: "dial", Net: "tcp", Err: &net.DNSError{Err: "no such host", Name: "modle.invalid"}}

	for cause, err := range map[string]error{
		"closed the connection":                  failure(server.URL+"/hang-up", time.Minute),
		"no answer came in time":                 failure(server.URL, time.Millisecond),
		"asking GitHub: no answer came in time":  fmt.Errorf("asking GitHub: %w", context.DeadlineExceeded),
		"connection refused at 127.0.0.1":        failure(gone.URL, time.Minute),
		"no such host is known as modle.invalid": unknown,
	} {
		text := fault.Explain(err)
		assert.Contains(t, text, cause)
		assert.Contains(t, text, "Then try again.")
		assert.NotRegexp(t, `EOF|deadline|dial tcp|Client\.Timeout`, text)
	}
}

func TestOnlyGosOwnEndOfFileIsReworded(t *testing.T) {
	assert.Equal(t, "reading a.png: the data ended too soon",
		fault.Explain(fmt.Errorf("reading a.png: %w", io.ErrUnexpectedEOF)))
	assert.Equal(t, "bash: unexpected EOF while looking for a quote. Fix it.",
		fault.Explain(fault.Permanent("Fix it.", "bash: unexpected EOF while looking for a quote")))
}
