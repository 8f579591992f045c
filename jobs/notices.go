package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/handoff/handoff/internal/live"
)

// sharedNotice is a notice as it is published on Redis. From identifies the sending node, which ignores its own.
type sharedNotice struct {
	live.Notice
	From string `json:"from"`
}

// ShareNotices connects the hub to the hubs of the other nodes, through Redis, until ctx ends.
func (b *Broker) ShareNotices(ctx context.Context, hub *live.Hub) {
	if b.embedded != nil {
		return
	}
	// Redis shares channels between its databases, so the name includes the database's number.
	channel := fmt.Sprintf("handoff:%d:notices", b.client.Options().DB)
	self := rand.Text()
	outgoing := make(chan live.Notice, 4096)
	hub.Forward(func(notice live.Notice) {
		select {
		case outgoing <- notice:
		default: // Redis is slow or unreachable. Dropping the notice is safe, because watchers also poll.
		}
	})
	defer hub.Forward(nil)
	subscription := b.client.Subscribe(ctx, channel)
	defer subscription.Close()

	for incoming := subscription.Channel(); ; {
		select {
		case <-ctx.Done():
			return
		case notice := <-outgoing:
			if encoded, err := json.Marshal(sharedNotice{notice, self}); err == nil {
				b.client.Publish(ctx, channel, encoded)
			}
		case message, open := <-incoming:
			if !open {
				return
			}
			var shared sharedNotice
			if json.Unmarshal([]byte(message.Payload), &shared) == nil && shared.From != self {
				hub.Deliver(shared.Notice)
			}
		}
	}
}
