package picture_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/picture"
)

func pngOf(t testing.TB, pixels image.Image) []byte {
	var out bytes.Buffer
	require.NoError(t, png.Encode(&out, pixels))
	return out.Bytes()
}

func blank(width, height int) *image.Gray { return image.NewGray(image.Rect(0, 0, width, height)) }

func TestWhatIsNoSoundImageIsRefused(t *testing.T) {
	small := pngOf(t, blank(30, 20))
	bomb := slices.Clone(small)
	binary.BigEndian.PutUint32(bomb[16:], 30_000)
	binary.BigEndian.PutUint32(bomb[20:], 30_000)
	binary.BigEndian.PutUint32(bomb[29:], crc32.ChecksumIEEE(bomb[12:29]))
	_, err := picture.Inspect(bomb)
	assert.ErrorIs(t, err, picture.ErrTooLarge)
	_, err = picture.Inspect([]byte(`<svg xmlns="http://www.w3.org/2000/svg"/>`))
	assert.ErrorIs(t, err, picture.ErrNotImage)
	_, _, err = picture.Fit(small[:len(small)-20])
	assert.ErrorIs(t, err, picture.ErrDamaged)
}

func TestFitKeepsToProvidersLimits(t *testing.T) {
	small := pngOf(t, blank(1280, 720))
	fitted, _, err := picture.Fit(small)
	require.NoError(t, err)
	assert.Equal(t, small, fitted)

	_, info, err := picture.Fit(pngOf(t, blank(400, 8000)))
	require.NoError(t, err)
	assert.Equal(t, picture.Info{MIME: "image/png", Width: 100, Height: 2000}, info)

	var animation bytes.Buffer
	require.NoError(t, gif.Encode(&animation, blank(8, 4), nil))
	_, info, err = picture.Fit(animation.Bytes())
	require.NoError(t, err)
	assert.Equal(t, picture.Info{MIME: "image/png", Width: 8, Height: 4}, info)

	noise := blank(1000, 1000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	fitted, info, err = picture.Fit(pngOf(t, noise))
	require.NoError(t, err)
	assert.LessOrEqual(t, len(fitted), 640<<10)
	assert.Equal(t, "image/jpeg", info.MIME)
}

// photo returns a JPEG whose stored top left corner is white.
func photo(t testing.TB, orientation byte) []byte {
	pixels := blank(64, 32)
	draw.Draw(pixels, image.Rect(0, 0, 16, 16), image.White, image.Point{}, draw.Src)
	var out bytes.Buffer
	require.NoError(t, jpeg.Encode(&out, pixels, nil))
	exif := append(
		[]byte("\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01"),
		0,
		orientation,
		0,
		0,
	)
	return slices.Insert(out.Bytes(), 2, exif...)
}

func TestAPhotoIsTurnedUpright(t *testing.T) {
	corners := map[byte]image.Point{
		1: {4, 4}, 2: {60, 4}, 3: {60, 28}, 4: {4, 28}, 5: {4, 4}, 6: {28, 4}, 7: {28, 60}, 8: {4, 60},
	}
	for orientation, corner := range corners {
		fitted, _, err := picture.Fit(photo(t, orientation))
		require.NoError(t, err)
		seen, err := jpeg.Decode(bytes.NewReader(fitted))
		require.NoError(t, err)
		red, _, _, _ := seen.At(corner.X, corner.Y).RGBA()
		assert.Greater(t, red, uint32(0xf000), "orientation %d", orientation)
	}
}

func FuzzFit(f *testing.F) {
	f.Add(photo(f, 6))
	f.Add(pngOf(f, blank(3, 3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if fitted, info, err := picture.Fit(data); err == nil {
			assert.Equal(t, info.MIME, picture.TypeOf(fitted))
		}
	})
}
