package session

import (
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/secret"
)

// secretSet holds the texts that a session hides. It is safe for concurrent use, and its zero value hides nothing.
type secretSet struct {
	mu sync.RWMutex
	// stored are from the settings, and minted are the tokens that setup steps made.
	stored, minted []string
	masker         func(string) string
}

func (s *secretSet) setStored(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = values
	s.masker = secret.Masker(slices.Concat(s.stored, s.minted)...)
}

func (s *secretSet) addMinted(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if !slices.Contains(s.minted, value) {
			s.minted = append(s.minted, value)
			s.masker = secret.Masker(slices.Concat(s.stored, s.minted)...)
		}
	}
}

func (s *secretSet) all() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Concat(s.stored, s.minted)
}

func (s *secretSet) mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.masker == nil {
		return text
	}
	return s.masker(text)
}
