package cloud

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"

	"github.com/aws/smithy-go/eventstream"
)

// errorTypes maps Bedrock's exceptions to Anthropic's errors. Any other exception is the server's own failure.
var errorTypes = map[string]string{
	"throttlingException": "rate_limit_error",
	"validationException": "invalid_request_error",
}

// bedrockStream reads Amazon's binary event stream as the server-sent events that Anthropic's API would have sent.
type bedrockStream struct {
	io.Closer
	frames  io.Reader
	decoder *eventstream.Decoder
	pending bytes.Buffer
}

func newBedrockStream(body io.ReadCloser) *bedrockStream {
	return &bedrockStream{Closer: body, frames: body, decoder: eventstream.NewDecoder()}
}

func (s *bedrockStream) Read(p []byte) (int, error) {
	if s.pending.Len() == 0 {
		frame, err := s.decoder.Decode(s.frames, nil)
		if err != nil {
			return 0, err
		}
		data, err := eventIn(frame)
		if err != nil {
			return 0, err
		}
		for line := range bytes.SplitSeq(data, []byte("\n")) {
			s.pending.WriteString("data: " + string(line) + "\n")
		}
		s.pending.WriteString("\n")
	}
	return s.pending.Read(p)
}

// eventIn returns the JSON of the Anthropic event that a frame holds or stands for.
func eventIn(frame eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	var payload struct {
		Bytes   []byte
		Message string
	}
	err := json.Unmarshal(frame.Payload, &payload)
	if header(":message-type") == "event" {
		return payload.Bytes, err
	}
	exception := cmp.Or(header(":exception-type"), header(":error-code"))
	return json.Marshal(map[string]any{"type": "error", "error": map[string]string{
		"type":    cmp.Or(errorTypes[exception], "api_error"),
		"message": cmp.Or(payload.Message, header(":error-message"), exception),
	}})
}
