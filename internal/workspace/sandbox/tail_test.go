package sandbox

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATailKeepsTheEndOfManyWrites(t *testing.T) {
	tail := NewTail(8)
	fmt.Fprint(tail, "12345678")
	assert.Equal(t, "12345678", tail.String())
	for i := range 1000 {
		fmt.Fprintln(tail, i)
	}
	assert.Equal(t, "[… earlier output cut …]\n998\n999", tail.String())
}

func BenchmarkALineWrittenToAFullTail(b *testing.B) {
	tail := NewTail(1 << 20)
	_, _ = tail.Write(make([]byte, 1<<20))
	line := make([]byte, 80)
	for b.Loop() {
		_, _ = tail.Write(line)
	}
}
