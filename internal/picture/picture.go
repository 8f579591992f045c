// Package picture recognises images by their bytes, and scales them to what models take.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // This and the other blank imports register the formats that image.Decode reads.
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"

	_ "golang.org/x/image/webp" // The standard library has no WebP.
)

const (
	// MaxBytes is the size of the largest image file that tools read.
	MaxBytes = 10 << 20
	// MaxPixels admits a phone's photo. It bounds the memory for decoding, which a file's size does not.
	MaxPixels = 52_000_000
	maxSide   = 32_768
)

// The errors of Inspect and Fit. Each reads as a reason, as in "the file was refused: it is damaged".
var (
	ErrNotImage = errors.New("it is not PNG, JPEG, GIF or WebP")
	ErrDamaged  = errors.New("it is damaged")
	ErrTooLarge = errors.New("it has too many pixels")
)

var types = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Info is what an image's header says.
type Info struct {
	MIME          string
	Width, Height int
}

// TypeOf returns the MIME type of the image that data is the start of, or "" if it is none that models take.
func TypeOf(data []byte) string {
	if mime := http.DetectContentType(data); IsType(mime) {
		return mime
	}
	return ""
}

// IsType reports whether the MIME type is PNG's, JPEG's, GIF's or WebP's.
func IsType(mime string) bool { return slices.Contains(types, mime) }

// Inspect reads an image's header, and decodes no pixel. It refuses a decompression bomb with ErrTooLarge.
func Inspect(data []byte) (Info, error) {
	mime := TypeOf(data)
	if mime == "" {
		return Info{}, ErrNotImage
	}
	header, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || header.Width < 1 || header.Height < 1 {
		return Info{}, ErrDamaged
	}
	if max(header.Width, header.Height) > maxSide || header.Width*header.Height > MaxPixels {
		return Info{}, fmt.Errorf("%w: %d by %d, where the limits are %d million in all and %d on a side",
			ErrTooLarge, header.Width, header.Height, MaxPixels/1_000_000, maxSide)
	}
	return Info{MIME: mime, Width: header.Width, Height: header.Height}, nil
}
