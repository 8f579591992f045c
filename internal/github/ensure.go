package github

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// keyed is a kind of item, such as a comment, of which exactly one should exist for a key.
type keyed[T any] struct {
	key string
	// list returns the items among which to look.
	list func(selves []User) ([]T, error)
	// describe returns an item's place in the order of creation, its author's ID and its body.
	describe func(T) (order, author int64, body string)
	create   func() (T, error)
	discard  func(T) error
}

// ensure returns the earliest item that Handoff wrote, as either of its selves,
// for the key, creating one if there is none.
// Writers that race agree on the earliest, and each of them discards the rest.
func (k keyed[T]) ensure(ctx context.Context, c *Client) (T, error) {
	var none T
	selves, err := c.Selves(ctx)
	if err != nil {
		return none, err
	}
	items, err := k.find(selves)
	if err == nil && len(items) == 0 {
		items, err = k.createAndFind(selves)
	}
	if err != nil {
		return none, err
	}
	slices.SortFunc(items, k.compare)
	items = slices.CompactFunc(items, func(a, b T) bool { return k.compare(a, b) == 0 })
	for _, duplicate := range items[1:] {
		if err := k.discard(duplicate); err != nil {
			return none, err
		}
	}
	return items[0], nil
}

func (k keyed[T]) createAndFind(selves []User) ([]T, error) {
	created, err := k.create()
	if err != nil {
		return nil, err
	}
	items, err := k.find(selves)
	return append(items, created), err // A listing can lag behind the write.
}

func (k keyed[T]) find(selves []User) ([]T, error) {
	items, err := k.list(selves)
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
