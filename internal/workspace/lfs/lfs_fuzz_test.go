package lfs

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzPointersAndPacketsReadBack(f *testing.F) {
	f.Add([]byte(Pointer{OID: string(bytes.Repeat([]byte("a1"), 32)), Size: 7}.Text()))
	f.Add([]byte("0006a\n0004000100"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if pointer, isPointer := Parse(data); isPointer {
			assert.True(t, pointer.IsValid())
		}
		read, _ := io.ReadAll(&message{from: bufio.NewReader(bytes.NewReader(data))})
		assert.LessOrEqual(t, len(read), len(data))

		var wire bytes.Buffer
		packets := packetWriter{bufio.NewWriter(&wire)}
		_, err := packets.Write(data)
		require.NoError(t, err)
		require.NoError(t, packets.send())
		read, err = io.ReadAll(&message{from: bufio.NewReader(&wire)})
		require.NoError(t, err)
		assert.Equal(t, string(data), string(read))
	})
}
