package patch

// Pair is a line of a diff that is shown side by side. Old and New are indexes of rows, or -1 for an empty side.
// They are equal for an unchanged line and for a remark.
type Pair struct{ Old, New int }

// Pairs lines rows up side by side. Each run of deleted lines stands beside the added lines that follow it.
func Pairs(rows []Row) (pairs []Pair) {
	unmatched := 0 // The index of the first pair whose deleted line has nothing beside it yet.
	for i, row := range rows {
		switch {
		case row.Kind == Deleted:
			pairs = append(pairs, Pair{Old: i, New: -1})
		case row.Kind == Added && unmatched < len(pairs):
			pairs[unmatched].New = i
			unmatched++
		case row.Kind == Added:
			pairs = append(pairs, Pair{Old: -1, New: i})
			unmatched = len(pairs)
		default:
			pairs = append(pairs, Pair{Old: i, New: i})
			unmatched = len(pairs)
		}
	}
	return pairs
}
