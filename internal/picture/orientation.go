package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation is EXIF's number, from 1 to 8, for how a camera was held. Providers ignore it.
type orientation uint16

const upright orientation = 1

// orientationOf reads the orientation from the first directory of a JPEG's EXIF segment.
func orientationOf(jpeg []byte) orientation {
	const orientationTag, entryBytes = 0x0112, 12
	_, tiff, _ := bytes.Cut(jpeg[:min(len(jpeg), 128<<10)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return upright
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(int(order.Uint32(tiff[4:])), len(tiff)-2):]
	entries := directory[2:]
	for range min(int(order.Uint16(directory)), len(entries)/entryBytes) {
		if value := order.Uint16(entries[8:]); order.Uint16(entries) == orientationTag && value >= 1 && value <= 8 {
			return orientation(value)
		}
		entries = entries[entryBytes:]
	}
	return upright
}

// apply returns the image as it is meant to be seen.
func (o orientation) apply(stored *image.RGBA) *image.RGBA {
	if o == upright {
		return stored
	}
	swapsAxes := o >= 5
	mirrorsX := o == 2 || o == 3 || o == 6 || o == 7
	mirrorsY := o == 3 || o == 4 || o == 7 || o == 8
	width, height := stored.Rect.Dx(), stored.Rect.Dy()
	if swapsAxes {
		width, height = height, width
	}
	seen := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			from := image.Pt(x, y)
			if mirrorsX {
				from.X = width - 1 - x
			}
			if mirrorsY {
				from.Y = height - 1 - y
			}
			if swapsAxes {
				from.X, from.Y = from.Y, from.X
			}
			seen.SetRGBA(x, y, stored.RGBAAt(from.X, from.Y))
		}
	}
	return seen
}
