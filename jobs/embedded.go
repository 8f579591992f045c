package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hibiken/asynq"
)

// reusableIDs is how many asynq task IDs the embedded broker cycles through.
const reusableIDs = 4096

// enqueueEmbedded adds a delivery to the embedded broker under a reused task ID.
//
// asynq stores each task under a key that contains the task's ID, and miniredis keeps a counter for every key that it
// has ever held, even after the key is deleted. Unique IDs would therefore leak memory with each job. With reused IDs,
// the number of keys depends only on how many deliveries the broker holds at one time.
func (b *Broker) enqueueEmbedded(ctx context.Context, client *asynq.Client, delivery *asynq.Task) error {
	number := b.enqueued.Add(1) % reusableIDs
	for suffix := 0; ; suffix++ {
		_, err := client.EnqueueContext(ctx, delivery, asynq.TaskID(fmt.Sprintf("%d-%d", number, suffix)))
		// A conflict means that an earlier delivery with this ID is still waiting or running.
		if !errors.Is(err, asynq.ErrTaskIDConflict) {
			return err
		}
	}
}

// expireEmbeddedKeys advances the embedded broker's clock until ctx ends. miniredis does not expire keys otherwise.
func (b *Broker) expireEmbeddedKeys(ctx context.Context) {
	every(ctx, time.Second, "expiring the embedded broker's keys", func(context.Context) error {
		b.embedded.FastForward(time.Second)
		return nil
	})
}
