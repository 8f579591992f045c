package git

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

const (
	// A pack is its signature and version, a count, the objects, and a checksum.
	packSignature = "PACK\x00\x00\x00\x02"
	packHeader    = len(packSignature) + 4
	joinedBytes   = 8 << 20
)

var errDamagedPack = errors.New("a stored pack is damaged")

// ImportAll is Import for many packs, with one git process for every few megabytes of them.
// Their objects can simply be strung together, because a delta's offset is relative.
func (m *Mirror) ImportAll(ctx context.Context, packs iter.Seq2[[]byte, error]) error {
	var objects []byte
	var count uint32
	flush := func() error {
		if count == 0 {
			return nil
		}
		joined := slices.Concat(binary.BigEndian.AppendUint32([]byte(packSignature), count), objects)
		objects, count = objects[:0], 0
		return m.Import(ctx, append(joined, checksum(joined)...))
	}
	for pack, err := range packs {
		if err != nil {
			return err
		}
		if len(pack) == 0 {
			continue
		}
		end := len(pack) - sha1.Size
		if end < packHeader || !slices.Equal(pack[end:], checksum(pack[:end])) {
			return errDamagedPack
		}
		objects = append(objects, pack[packHeader:end]...)
		count += binary.BigEndian.Uint32(pack[len(packSignature):])
		if len(objects) >= joinedBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

func checksum(content []byte) []byte {
	sum := sha1.Sum(content)
	return sum[:]
}
