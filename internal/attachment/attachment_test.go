package attachment_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/secret"
)

var mask = secret.Masker("hunter2-key")

func accept(t *testing.T, name, data string) attachment.File {
	files, err := attachment.Accept([]attachment.Upload{{Name: name, Data: []byte(data)}}, mask)
	require.NoError(t, err)
	return files[0]
}

func TestANameIsOneSafeWord(t *testing.T) {
	for given, want := range map[string]string{
		"../../etc/passwd":                 "passwd",
		`C:\Users\ada\crash log.txt`:       "crash_log.txt",
		"$(reboot);`id`\n.sh":              "reboot_id_.sh",
		"--help":                           "help",
		"..":                               "attachment",
		"-..":                              "attachment",
		"":                                 "attachment",
		".env":                             ".env",
		"größe\u202e.txt":                  "größe.txt",
		"hunter2-key.txt":                  ".txt",
		strings.Repeat("語", 200) + ".json": strings.Repeat("語", 33) + ".json",
	} {
		assert.Equal(t, want, accept(t, given, "x").Name, given)
	}
}

func TestOnlyTheBytesDecideTheType(t *testing.T) {
	var screenshot bytes.Buffer
	require.NoError(t, png.Encode(&screenshot, image.NewGray(image.Rect(0, 0, 2, 2))))
	assert.Equal(t, "image/png", accept(t, "a.txt", screenshot.String()).MIME)
	assert.Equal(t, attachment.Text, accept(t, "a.png", `<svg onload="alert(1)"/>`).MIME)
	assert.Equal(t, attachment.Binary, accept(t, "cut.png", screenshot.String()[:12]).MIME)
	assert.Equal(t, attachment.Text, accept(t, "empty", "").MIME)
}

func TestSecretsAreMaskedInTextHoweverItWasSaved(t *testing.T) {
	utf16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for given, want := range map[string]string{
		"\ufeffkey=hunter2-key\r\n":   "\ufeffkey=***\r\n",
		"caf\xe9 hunter2-key\x1b[0m":  "caf\xe9 ***\x1b[0m",
		"hunter2\u200b-key":           "***",
		utf16("key=hunter2-key\r\n"):  utf16("key=***\r\n"),
		"PK\x03\x04\x00\x00hunter2-k": "PK\x03\x04\x00\x00hunter2-k",
	} {
		assert.Equal(t, want, string(accept(t, "log", given).Data))
	}
}

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	largest := attachment.Upload{Name: "a", Data: make([]byte, attachment.MaxBytes)}
	assert.NoError(t, attachment.CheckLimits(slices.Repeat([]attachment.Upload{largest}, 20), mask))
	for want, uploads := range map[string][]attachment.Upload{
		"up to 20 attachments":     make([]attachment.Upload, 21),
		"big is larger than 10 MB": {{Name: "big", Data: make([]byte, attachment.MaxBytes+1)}},
		"too many pixels":          {{Name: "bomb.gif", Data: []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")}},
	} {
		_, err := attachment.Accept(uploads, mask)
		assert.ErrorContains(t, err, want)
	}
}

func TestFilesWithOneNameAreKeptApart(t *testing.T) {
	files, err := attachment.Accept([]attachment.Upload{
		{Name: "app.log", Data: []byte("one")}, {Name: "app.log", Data: []byte("two")},
		{Name: "old/app.log", Data: []byte("one")},
	}, mask)
	require.NoError(t, err)
	require.Len(t, files, 2)
	folder := attachment.Folder(t.TempDir())
	for _, file := range files {
		require.False(t, folder.Has(file.Attachment))
		require.NoError(t, folder.Write(file))
	}
	for _, file := range files {
		path := folder.Path(file.Attachment)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, file.Data, data)
		assert.Equal(t, "app.log", filepath.Base(path))
		assert.Contains(t, folder.Notice(attachment.Of(files)).Content, path)
	}
}
