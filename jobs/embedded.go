package jobs

import (
	"context"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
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
		w.Broker.embedded.FastForward(time.Second)
		if w.delivered.Load() < renewalDeliveries {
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

// emptyPolls answers asynq's polls of an empty embedded queue, since miniredis starts a Lua interpreter for each script.
type emptyPolls struct{}

func (emptyPolls) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		// A poll's first two keys are the queue's list and its pause.
		if args := cmd.Args(); cmd.Name() == "evalsha" && len(args) > 4 {
			list, _ := args[3].(string)
			if queue, isList := strings.CutSuffix(list, ":pending"); isList && args[4] == any(queue+":paused") {
				if waiting := redis.NewIntCmd(ctx, "exists", list); next(ctx, waiting) == nil && waiting.Val() == 0 {
					return redis.Nil
				}
			}
		}
		return next(ctx, cmd)
	}
}

func (emptyPolls) DialHook(next redis.DialHook) redis.DialHook { return next }

func (emptyPolls) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
