package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A sandbox can write anything. The call must still end, and must ignore replies with another ID.
func FuzzReplies(f *testing.F) {
	f.Add(
		`{"id":1,"output":"YQ=="}` + "\n" + `{"id":2,"output":"Yg=="}` + "\n" +
			`{"id":1,"done":true,"result":{"code":3}}` + "\n" + `{"id":1,"done":true}`,
	)
	f.Add(`{"id":1,"error":"no"}` + "\n{")
	f.Fuzz(func(t *testing.T, stream string) {
		box := &Box{outbox: make(chan request), exited: make(chan struct{}), exitErr: ErrExited}
		go func() {
			defer close(box.exited)
			<-box.outbox
			_ = box.routeReplies(strings.NewReader(stream))
		}()
		var output, want bytes.Buffer
		_, err := box.Run(context.Background(), Command{}, &output)
		<-box.exited

		done := false
		for line := range strings.Lines(stream) {
			var message reply
			if json.Unmarshal([]byte(line), &message) != nil {
				break
			}
			if message.ID != 1 {
				continue
			}
			done = message.Done && message.Error == ""
			if done || message.Error != "" {
				break
			}
			want.Write(message.Output)
		}
		require.Equal(t, want.String(), output.String())
		require.True(t, err != nil || done, "only a last word ends a call well")
	})
}
