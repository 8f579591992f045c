package secret

import (
	"io"
)

// Stream is a writer that masks secrets as Masker would mask the whole text, however the writes split it. It holds back
// only the bytes that may be the start of a secret. It is not safe for concurrent use.
//
// It does not hold back the first three characters of a secret in base64 or hexadecimal, or it would delay the end of
// most prompts and lines. If a write ends there, those characters pass and the rest is masked.
type Stream struct {
	out     io.Writer
	matcher *matcher
	// found, if set, is told of each secret and of the text that was masked for it.
	found func(value, text string)
	// held is the tail that may start a secret. Its first bytes, as many as shown, have been written already.
	held  []byte
	shown int
}

// NewStream returns a stream that writes to out. The caller must Flush it at the end.
func NewStream(out io.Writer, values ...string) *Stream {
	return &Stream{out: out, matcher: newMatcher(values)}
}

func (s *Stream) Write(p []byte) (int, error) {
	if s.matcher.empty {
		return s.out.Write(p)
	}
	s.held = append(s.held, p...)
	return len(p), s.release(false)
}

// Flush writes what was held back. A secret that continues after it is not recognised.
func (s *Stream) Flush() error { return s.release(true) }

// release masks and writes the held bytes. Unless final is set, it keeps a tail that may be the start of a secret.
func (s *Stream) release(final bool) error {
	masked := make([]byte, 0, len(s.held))
	copied := s.shown
	keep := len(s.held)
	at := s.matcher.skip(s.held, 0)
	for at < len(s.held) {
		result, value, length := s.matcher.match(s.held[at:], final)
		if result == undecided {
			break
		}
		if result == unlikely {
			keep = min(keep, at)
		}
		if result == present {
			if s.found != nil {
				s.found(value, string(s.held[at:at+length]))
			}
			masked = append(masked, s.held[min(copied, at):at]...)
			masked = append(masked, mask...)
			copied = max(copied, at+length)
			keep = len(s.held)
		}
		at = s.matcher.skip(s.held, at+max(1, length))
	}
	masked = append(masked, s.held[min(copied, at):at]...)
	keep = min(keep, at)
	s.shown = max(copied, at) - keep
	s.held = s.held[:copy(s.held, s.held[keep:])]
	if len(masked) == 0 {
		return nil
	}
	_, err := s.out.Write(masked)
	return err
}

// Finder looks for secrets in texts of any size.
type Finder struct{ matcher *matcher }

// NewFinder returns a finder for everything that Masker would mask.
func NewFinder(values ...string) Finder { return Finder{newMatcher(values)} }

// Find reads a text, and calls found with each secret in it and the way that it is written there.
func (f Finder) Find(text io.Reader, found func(value, written string)) error {
	stream := &Stream{out: io.Discard, matcher: f.matcher, found: found}
	if _, err := io.Copy(stream, text); err != nil {
		return err
	}
	return stream.Flush()
}
