package httpx

// ListOf converts items. Its result is never nil, so that an empty list is [] in JSON.
func ListOf[From, To any](items []From, convert func(From) To) []To {
	list := make([]To, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// OrEmpty returns a copy that is never nil, so that an empty list is [] in JSON.
func OrEmpty[T any](items []T) []T { return append([]T{}, items...) }
