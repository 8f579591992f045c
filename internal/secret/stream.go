package secret

import (
	"bytes"
	"io"
)

// Stream is a writer that masks secrets exactly as Masker would mask the whole text, however the writes split it. It
// holds back only the bytes that may be the start of a secret. It is not safe for concurrent use.
type Stream struct {
	out     io.Writer
	secrets [][]byte
	starts  [256]bool
	held    []byte
}

// NewStream returns a stream that writes to out. The caller must Flush it at the end.
func NewStream(out io.Writer, values ...string) *Stream {
	s := &Stream{out: out}
	for _, value := range maskable(values) {
		s.secrets = append(s.secrets, []byte(value))
		s.starts[value[0]] = true
	}
	return s
}

func (s *Stream) Write(p []byte) (int, error) {
	if len(s.secrets) == 0 {
		return s.out.Write(p)
	}
	s.held = append(s.held, p...)
	return len(p), s.release(false)
}

// Flush writes what was held back. A secret that continues after it is not recognised.
func (s *Stream) Flush() error { return s.release(true) }

// release masks and writes the held bytes. Unless final is set, it keeps a tail that may be the start of a secret.
func (s *Stream) release(final bool) error {
	var masked []byte
	copied := 0
	at := 0
	for at < len(s.held) {
		if !s.starts[s.held[at]] {
			at++
			continue
		}
		length, undecided := s.match(s.held[at:], final)
		if undecided {
			break
		}
		if length > 0 {
			masked = append(masked, s.held[copied:at]...)
			masked = append(masked, mask...)
			copied = at + length
		}
		at += max(1, length)
	}
	masked = append(masked, s.held[copied:at]...)
	s.held = s.held[:copy(s.held, s.held[at:])]
	if len(masked) == 0 {
		return nil
	}
	_, err := s.out.Write(masked)
	return err
}

// match returns the length of the longest secret that text starts with. undecided means that the answer depends on
// bytes that have not been written yet.
func (s *Stream) match(text []byte, final bool) (length int, undecided bool) {
	for _, secret := range s.secrets {
		if bytes.HasPrefix(text, secret) {
			return len(secret), false
		}
		if !final && bytes.HasPrefix(secret, text) {
			return 0, true
		}
	}
	return 0, false
}
