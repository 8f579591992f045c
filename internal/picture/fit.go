package picture

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"sync"

	"golang.org/x/image/draw"
)

// The limits of a fitted image. Anthropic takes no longer side in a request with many images, and providers scale down
// a larger area themselves. Twenty such files in base64 stay under 20 MB, which is Gemini's limit for a request.
const (
	fittedSide   = 2000
	fittedPixels = 1_600_000
	fittedBytes  = 640 << 10
)

// decoding lets one image be decoded at a time, since the largest takes hundreds of megabytes.
var decoding sync.Mutex

// Fit returns an image as an upright PNG or JPEG that every provider takes, with its header. The same bytes always give
// the same result, which keeps a prompt cache valid. An animation gives its first frame.
func Fit(data []byte) ([]byte, Info, error) {
	info, err := Inspect(data)
	if err != nil {
		return nil, Info{}, err
	}
	decoding.Lock()
	defer decoding.Unlock()
	// Even a small image is decoded, because a provider refuses the whole request for a damaged one.
	source, format, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, Info{}, ErrDamaged
	}
	facing := upright
	if format == "jpeg" {
		facing = orientationOf(data)
	}
	width := float64(info.Width)
	height := float64(info.Height)
	scale := min(1, fittedSide/max(width, height), math.Sqrt(fittedPixels/(width*height)))
	if scale == 1 && facing == upright && len(data) <= fittedBytes && (format == "png" || format == "jpeg") {
		return data, info, nil
	}
	for ; ; scale *= 0.75 {
		scaled := facing.apply(resize(source, max(1, int(width*scale)), max(1, int(height*scale))))
		fitted, mime, err := encode(scaled, format == "jpeg")
		if err != nil || len(fitted) <= fittedBytes {
			return fitted, Info{MIME: mime, Width: scaled.Rect.Dx(), Height: scaled.Rect.Dy()}, err
		}
	}
}

// resize draws the image on white, since JPEG would show its transparent parts as black.
func resize(source image.Image, width, height int) *image.RGBA {
	target := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(target, target.Rect, image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(target, target.Rect, source, source.Bounds(), draw.Over, nil)
	return target
}

// encode prefers PNG, which keeps small text sharp, unless the image is a photo or would be too large.
func encode(pixels image.Image, isPhoto bool) (data []byte, mime string, err error) {
	var out bytes.Buffer
	if !isPhoto {
		if err := png.Encode(&out, pixels); err != nil || out.Len() <= fittedBytes {
			return out.Bytes(), "image/png", err
		}
		out.Reset()
	}
	err = jpeg.Encode(&out, pixels, &jpeg.Options{Quality: 85})
	return out.Bytes(), "image/jpeg", err
}
