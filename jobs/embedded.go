package jobs

import (
	"context"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// renewalDeliveries bounds the deliveries whose names the embedded broker remembers.
const renewalDeliveries = 5000

// moveKeys puts a new database in the place of the one in use, with the same keys, in one step.
const moveKeys = `for _, key in ipairs(redis.call("KEYS", "*")) do redis.call("MOVE", key, ARGV[1]) end
	return redis.call("SWAPDB", 0, ARGV[1])`

// tendEmbedded does for the embedded broker what Redis does by itself, until ctx ends.
func (w *Worker) tendEmbedded(ctx context.Context) {
	renewals := 0
	every(ctx, time.Second, "tending the embedded queue", func(ctx context.Context) error {
		if w.Broker.embedded.FastForward(time.Second); w.delivered.Load() < renewalDeliveries {
			return nil
		}
		w.delivered.Store(0)
		renewals++
		return w.Broker.renewEmbedded(ctx, renewals)
	})
}

// renewEmbedded frees the count that miniredis keeps for every key that it has ever held.
func (b *Broker) renewEmbedded(ctx context.Context, unusedDatabase int) error {
	old := b.embedded.DB(0)
	if err := b.client.Eval(ctx, moveKeys, nil, unusedDatabase).Err(); err != nil {
		return err
	}
	b.embedded.Lock()
	defer b.embedded.Unlock()
	*old = miniredis.RedisDB{}
	return nil
}
