package jobs

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/handoff/handoff/internal/live"
)

// sharedNotice is a notice on its way between nodes.
type sharedNotice struct {
	live.Notice
	From string `json:"from"`
}

// ShareNotices joins the hub to those of the other nodes, until ctx ends.
func (b *Broker) ShareNotices(ctx context.Context, hub *live.Hub) {
	if b.embedded != nil {
		return
	}
	// Channels span all of a server's databases.
	channel := fmt.Sprintf("handoff:%d:notices", b.client.Options().DB)
	self := rand.Text()
	outgoing := make(chan live.Notice, 4096)
	hub.Forward(func(notice live.Notice) {
		select {
		case outgoing <- notice:
		default: // Redis is slow or away. Watchers also poll.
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
		case message := <-incoming:
			var shared sharedNotice
			if json.Unmarshal([]byte(message.Payload), &shared) == nil && shared.From != self {
				hub.Deliver(shared.Notice)
			}
		}
	}
}
