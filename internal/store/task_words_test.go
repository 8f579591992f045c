package store_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestSearchFindsPartsOfWords(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		s := storetest.Open(t, backend.Database)
		_, err := s.SaveRepository(t.Context(), store.Repository{Name: "acme/shop"})
		require.NoError(t, err)
		var longest strings.Builder
		for i := range 65536 {
			longest.WriteRune(rune(0x20000 + i*(i/40000+1)%40000))
		}
		for id, prompt := range map[string]string{
			"japanese": "カートの合計を修正する。checkoutAPIのバグ、「Sidebar」も",
			"korean":   "장바구니합계를 수정",
			"code":     "Fix parseInvoiceTotal and XMLHttpRequest in tax_rate.go",
			"longest":  longest.String(),
		} {
			_, err := s.CreateTask(t.Context(), task.Task{ID: id, Repo: "acme/shop", Prompt: prompt})
			require.NoError(t, err)
		}
		for text, want := range map[string]string{
			"合計": "japanese", "計": "japanese", "カート": "japanese", "合計を修正 バグ": "japanese", "計合": "",
			"カートの合計を修正する。": "japanese", "APIのバグ": "japanese", "sidebar 合計": "japanese", "합계": "korean",
			"InvoiceTotal": "code", "invoicetotal fix": "code", "parseInvoice fix": "code", "invoice total": "code",
			"InvoiceTo": "code", "HttpRequest": "code", "xml rate": "code", "TotalInvoice": "",
		} {
			tasks, err := s.Tasks(t.Context(), store.TaskFilter{Search: text})
			require.NoError(t, err)
			var found string
			for _, each := range tasks {
				found += each.ID
			}
			assert.Equal(t, want, found, text)
		}
	})
}
