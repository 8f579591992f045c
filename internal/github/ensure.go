package github

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// duplicateGrace is how long the search for a duplicate goes on after its caller has given up.
const duplicateGrace = 5 * time.Second

// keyed describes a kind of item, such as a comment, of which exactly one should exist for a key.
type keyed[T any] struct {
	key string
	// list returns the items to search. selves are the accounts that Handoff writes as.
	list func(ctx context.Context, selves []User) ([]T, error)
	// describe returns a number that sorts items by creation, the ID of the item's author, and its body.
	describe func(T) (order, author int64, body string)
	create   func(context.Context) (T, error)
	discard  func(context.Context, T) error
}

// ensure returns the earliest item that one of Handoff's accounts wrote for the key, and creates the item if there is
// none. If two workers race and both create one, they agree on which is earliest, and discard the others.
func (k keyed[T]) ensure(ctx context.Context, c *Client) (T, error) {
	var none T
	selves, err := c.Selves(ctx)
	if err != nil {
		return none, err
	}
	items, err := k.find(ctx, selves)
	if err != nil {
		return none, err
	}
	// A worker can lose its lease while its request is on the way. Only that worker then knows of the duplicate.
	ctx, cancel := withGrace(ctx, duplicateGrace)
	defer cancel()
	if len(items) == 0 {
		items, err = k.createAndFind(ctx, selves)
		if err != nil {
			return none, err
		}
	}
	slices.SortFunc(items, k.compare)
	items = slices.CompactFunc(items, func(a, b T) bool { return k.compare(a, b) == 0 })
	for _, duplicate := range items[1:] {
		if err := k.discard(unfenced(ctx), duplicate); err != nil {
			return none, err
		}
	}
	return items[0], nil
}

// createAndFind creates the item and then lists again, to see whether another worker created one too.
func (k keyed[T]) createAndFind(ctx context.Context, selves []User) ([]T, error) {
	created, err := k.create(ctx)
	if err != nil {
		return nil, err
	}
	items, err := k.find(ctx, selves)
	return append(items, created), err // The listing may not show the new item yet.
}

// find returns the items that one of selves wrote and that carry the key's marker.
func (k keyed[T]) find(ctx context.Context, selves []User) ([]T, error) {
	items, err := k.list(ctx, selves)
	return slices.DeleteFunc(items, func(item T) bool {
		_, author, body := k.describe(item)
		ours := slices.ContainsFunc(selves, func(self User) bool { return self.ID == author })
		return !ours || !strings.Contains(body, marker(k.key))
	}), err
}

func (k keyed[T]) compare(a, b T) int {
	first, _, _ := k.describe(a)
	second, _, _ := k.describe(b)
	return cmp.Compare(first, second)
}

// withGrace returns a context that ends a while after parent does.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
