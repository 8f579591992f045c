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
func (m *Mirror) ImportAll(ctx context.Context, packs iter.Seq2[[]byte, error]) error {
	var batch [][]byte
	size := 0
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
		batch = append(batch, pack)
		size += len(pack)
		if size >= joinedBytes {
			if err := m.importJoined(ctx, batch); err != nil {
				return err
			}
			batch = nil
			size = 0
		}
	}
	return m.importJoined(ctx, batch)
}

// importJoined concatenates the packs' objects into one pack, which works because delta offsets are relative.
// git refuses a pack that has a tree twice, which happens when files return to an earlier state. Then each half is
// imported separately.
func (m *Mirror) importJoined(ctx context.Context, packs [][]byte) error {
	if len(packs) == 0 {
		return nil
	}
	joined := make([]byte, packHeader)
	count := uint32(0)
	for _, pack := range packs {
		joined = append(joined, pack[packHeader:len(pack)-sha1.Size]...)
		count += binary.BigEndian.Uint32(pack[len(packSignature):])
	}
	copy(joined, binary.BigEndian.AppendUint32([]byte(packSignature), count))
	if err := m.Import(ctx, append(joined, checksum(joined)...)); err == nil || len(packs) == 1 {
		return err
	}
	if err := m.importJoined(ctx, packs[:len(packs)/2]); err != nil {
		return err
	}
	return m.importJoined(ctx, packs[len(packs)/2:])
}

func checksum(content []byte) []byte {
	sum := sha1.Sum(content)
	return sum[:]
}
