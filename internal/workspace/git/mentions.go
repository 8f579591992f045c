package git

import (
	"context"
	"crypto/sha256"
	"sync"
)

const maxRememberedMentions = 10_000

// mentions remembers the answers of Mentions, which reads every file of a commit. They never change.
var mentions struct {
	sync.Mutex
	answers map[[sha256.Size]byte]bool
}

// AnyMentions is Mentions for several commits or trees, given by their IDs.
func (m *Mirror) AnyMentions(ctx context.Context, ids []string, text string) (bool, error) {
	for _, id := range ids {
		if found, err := m.mentionsOnce(ctx, id, text); err != nil || found {
			return found, err
		}
	}
	return false, nil
}

func (m *Mirror) mentionsOnce(ctx context.Context, id, text string) (bool, error) {
	key := sha256.Sum256([]byte(id + text))
	mentions.Lock()
	found, asked := mentions.answers[key]
	mentions.Unlock()
	if asked {
		return found, nil
	}
	found, err := m.Mentions(ctx, id, text)
	if err != nil {
		return false, err
	}
	mentions.Lock()
	defer mentions.Unlock()
	if mentions.answers == nil || len(mentions.answers) == maxRememberedMentions {
		mentions.answers = map[[sha256.Size]byte]bool{}
	}
	mentions.answers[key] = found
	return found, nil
}

// LastFetched returns a branch's commit as of its last fetch, or "" if there was none.
func (m *Mirror) LastFetched(ctx context.Context, branch string) string {
	tip, _ := m.describe(ctx, fetchedRef(branch)) // A missing object has no ID.
	return tip.id
}
