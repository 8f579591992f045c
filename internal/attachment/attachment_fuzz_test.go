package attachment_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/attachment"
)

func FuzzAnAcceptedFileHasAPlainNameAndNoSecret(f *testing.F) {
	const secret = "hunter2-hunter2"
	mask := func(text string) string { return strings.ReplaceAll(text, secret, "***") }
	f.Add(`..\..\-rf $(a).tar.gz`, []byte("key="+secret))
	f.Add("é\u202egnp.exe.", []byte("\xff\xfeh\x00i\x00"))
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		files, err := attachment.Accept([]attachment.Upload{{Name: name, Data: data}}, mask)
		if err != nil {
			return
		}
		require.Len(t, files, 1)
		file := files[0]
		assert.Regexp(t, `^[\pL\pN\pM._+][\pL\pN\pM._+-]*$`, file.Name)
		assert.Less(t, len(file.Name), 255)
		assert.Equal(t, "/files", filepath.Dir(filepath.Dir(attachment.Folder("/files").Path(file.Attachment))))
		mayBeUTF16 := len(data) > 0 && data[0] >= 0xfe
		if file.MIME == attachment.Text && !mayBeUTF16 {
			assert.NotContains(t, string(file.Data), secret)
		}
	})
}
